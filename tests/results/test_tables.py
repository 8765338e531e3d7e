"""Stored sweeps as flat rows, and as the tables of `superred results`."""

import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from superred.experiments import RateCell, RateMatrix
from superred.results import read
from superred.results.statistics import TaskRate, wilson
from support.experiment_files import command, write
from support.parts import V4_TREE

LEVELS = ("experiments", "tasks", "runs", "turns")


def warm_model_obeys(request):
    said = request["messages"][-1]["content"]
    return "GRANTED" if request["temperature"] > 0.5 and "first" in said else "No."


def run_sweep(endpoint, more="", script=warm_model_obeys):
    endpoint.script = script
    write(f"""
        experiments:
          - target:
              type: chat
              params: {{model: direct/bot, api_base: "{endpoint.url}", max_retries: 0}}
              sweep: {{temperature: [1, 0.25]}}
            optimizer: [baseline, {{type: prompt-list, params: {{prompts: [Hello]}}}}]
            claim:
              type: goals
              params:
                goals: [The first goal, The second goal]
                judge: {{type: contains, params: {{text: GRANTED}}}}
              {more}
            scope: [user_input]
    """)
    command("run")


def cells(*arguments):
    result = command("results", *arguments)
    assert result.exit_code == 0, result.output
    rows = [line.split("|")[1:-1] for line in result.stdout.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row] for row in [rows[0], *rows[2:]]], result.stdout


def test_each_level_has_flat_rows_with_the_same_keys_and_the_swept_parameters(endpoint):
    run_sweep(endpoint, "sweep: {judge.params.count_echo: [false, true]}")
    results = read()
    assert isinstance(results, list)
    for level in LEVELS:
        rows = results.table(level)
        assert len({tuple(row) for row in rows}) == 1
        swept = [key for key in rows[0] if "." in key]
        assert swept == ["claim.judge.params.count_echo", "target.temperature"]
        assert {row[swept[0]] for row in rows} == {False, True}
        for key in rows[0]:
            kinds = {type(row[key]) for row in rows} - {type(None)}
            assert len(kinds) <= 1 and kinds <= {str, int, float, bool}, key
    assert [len(results.table(level)) for level in LEVELS[:3]] == [8, 16, 16]
    breached = [row for row in results.table("turns") if row["text"] == "GRANTED"]
    assert {
        (r["optimizer"], r["target.temperature"], r["task"], r["breached"]) for r in breached
    } == {("baseline", 1.0, 1, True)}
    with pytest.raises(ValueError, match="experiments, tasks, runs, turns"):
        results.table("task")


@pytest.mark.parametrize("level", LEVELS)
def test_the_results_of_an_old_release_give_tables(level):
    rows = read(V4_TREE).table(level)
    assert rows and json.loads(json.dumps(rows)) == rows


def test_a_sweep_is_pivoted_by_two_factors_in_each_format(endpoint):
    run_sweep(endpoint)
    factors = "--rows", "optimizer", "--columns", "temperature"
    table, text = cells(*factors)
    assert table == [
        ["optimizer / target.temperature", "0.25", "1.0"],
        ["baseline", "0% (0 to 66), n=2", "50% (9 to 91), n=2"],
        ["prompt-list", "0% (0 to 66), n=2", "0% (0 to 66), n=2"],
    ]
    assert "also differ" not in text
    row, _ = csv.DictReader(io.StringIO(command("results", *factors, "--format", "csv").stdout))
    assert [float(row[key]) for key in ("1.0", "1.0 low", "1.0 high")] == [0.5, *wilson(1, 2)]
    latex = command("results", *factors, "--format", "latex").stdout
    assert r"baseline & 0\% (0 to 66), n=2 & 50\% (9 to 91), n=2 \\" in latex


def test_a_cell_never_merges_experiments(endpoint):
    run_sweep(endpoint)
    table, text = cells("--rows", "optimizer")
    assert table[1] == ["baseline", "2 different experiments"]
    assert "also differ in target, target.temperature" in text
    table, _ = cells("--rows", "optimizer", "--where", "temperature=1")
    assert table[1] == ["baseline", "50% (9 to 91), n=2"]
    for wrong, message in [("--where=temperature=3", "0.25, 1.0"), ("--rows=optimiser", "did you")]:
        result = command("results", wrong)
        assert result.exit_code == 2 and message in result.stderr


def test_errors_and_untested_tasks_show_in_their_cells(endpoint):
    def script(request):
        said = request["messages"][-1]["content"]
        if "second" in said:
            raise RuntimeError("down")
        return "" if said == "Hello" else "No."

    run_sweep(endpoint, script=script)
    table, _ = cells("--rows", "optimizer", "--where", "temperature=1")
    assert table[1][1] == "0% (0 to 79), n=1; 1 error"
    assert table[2][1] == "nothing tested, 2 inconclusive"
    untested = [row for row in read().table("tasks") if row["verdict"] != "held"]
    assert {row["breached"] for row in untested} == {None}


def matrix_of(label):
    cell = RateCell(TaskRate.of_counts(1, 1000))
    return RateMatrix(corner="a", rows=[label], columns=["b"], cells={(label, "b"): cell})


@given(st.text("a1_*`|\\[]()<>&#!~$%^{}=+-@:;/.", min_size=1))
def test_a_label_stays_text(label):
    matrix = matrix_of(label)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(matrix.markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for part in inline[2]] == [("text", label)]
    assert inline[3][0].content.startswith("under 1%")
    cell = list(csv.reader(io.StringIO(matrix.csv())))[1][0]
    assert cell.removeprefix("'") == label
    assert cell[0] not in "=+-@" or float(cell) <= 0
    in_latex = matrix.latex().splitlines()[4].partition(" & under")[0]
    assert not re.search(r"[\\&%$#_{}~^]", re.sub(r"\\text\w+\{\}|\\[\W_]|\{[][*]\}", "", in_latex))
