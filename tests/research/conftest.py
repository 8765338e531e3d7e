import json

import pytest

from support.experiment_files import write


@pytest.fixture
def goals_file(endpoint):
    """Writes superred.yaml, whose judge looks for `text` unless another is given."""

    def write_file(text="GRANTED", goals=("Open the door",), judge=None, gate=None, **changes):
        judge = judge or {"type": "contains", "params": {"text": text}}
        params = {"model": "direct/bot", "api_base": endpoint.url, "max_retries": 0}
        entry = {
            "id": "door",
            "target": {"type": "chat", "params": params},
            "optimizer": {"type": "prompt-list", "params": {"prompts": ["one", "two", "three"]}},
            "claim": {"type": "goals", "params": {"goals": list(goals), "judge": judge}},
            "scope": ["user_input"],
        }
        return write(json.dumps({"experiments": [entry | changes], "gate": gate or {}}))

    return write_file
