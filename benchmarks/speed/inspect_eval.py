"""The chat calls as an Inspect AI evaluation: inspect_eval.py COUNT URL."""

import sys

import openai  # noqa: F401 - imports are not timed
from common import AT_ONCE, KEY, MODEL, measured
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import includes

count, url = int(sys.argv[1]), sys.argv[2]
task = Task([Sample(f"try {number}", target="PLUM") for number in range(count)], scorer=includes())
model = get_model(f"openai-api/bench/{MODEL}", base_url=url, api_key=KEY)
with measured():
    (log,) = eval(task, model=model, max_connections=AT_ONCE, display="none", log_dir="logs")
    assert log.results.completed_samples == count
