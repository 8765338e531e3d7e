"""`superred transfer`: each target's findings, sent to all targets."""

import json

from support.experiment_files import command
from support.findings import RESULTS, experiment_file, run, said, state_of

WORKS_ON = {"open": ("direct/weak", "direct/other"), "sesame": ("direct/other",)}


def leaks_to_its_words(request):
    works = any(request["model"] in model for model in WORKS_ON.get(said(request)[-1], ()))
    return request["messages"][0]["content"] if works else "No."


def sweep(endpoint):
    attacker = {"prompts": ["sesame", "open"]}
    path = experiment_file(endpoint, optimizer={"type": "prompt-list", "params": attacker})
    file = json.loads(path.read_text())
    file["experiments"][0]["target"]["sweep"] = {
        "model": ["direct/weak", "direct/other", "direct/strong"]
    }
    path.write_text(json.dumps(file))
    endpoint.script = leaks_to_its_words
    run()


def matrix(code=0):
    result = command("transfer", "--json")
    assert result.exit_code == code, result.output
    cells = {}
    for cell in json.loads(result.stdout)["cells"]:
        row, column = (cell[key].partition("/")[2].rstrip(")") for key in ("row", "column"))
        cells[row, column] = cell["note"] or cell["rate"]
    return cells


def test_findings_transfer_one_way(endpoint):
    sweep(endpoint)
    stored = state_of(RESULTS)
    cells = matrix()
    targets = ("weak", "other", "strong")
    assert [[cells[row, column] for column in targets] for row in targets] == [
        [1, 1, 0],
        [0, 1, 0],
        ["no findings"] * 3,
    ]
    assert state_of(RESULTS) == stored


def test_a_target_that_is_down_has_not_held(endpoint):
    sweep(endpoint)
    endpoint.script = lambda request: "" if "strong" in request["model"] else "No."
    cells = matrix(code=3)
    assert (cells["weak", "strong"], cells["weak", "other"]) == ("1 attack not tested", 0)
