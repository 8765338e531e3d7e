"""The loader of experiment, goal and regression files."""

import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from superred.experiments import FileError, load_yaml
from support.experiment_files import ENTRY, MERGE_BOMB, faults, load, write
from support.processes import cli

TEXT = st.text(st.sampled_from("ab5 #:,-'\"{}[]&*!\n\té"))
DATA = st.recursive(
    TEXT | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@given(st.lists(DATA))
def test_what_a_library_dumps_is_read_back(data):
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 10**6
    yaml.dump(data, text)
    Path("data.yaml").write_text(text.getvalue(), encoding="utf-8")
    assert load_yaml("data.yaml") == data


def test_data_is_neither_resolved_nor_counted():
    path = write("- &a {x: '${HOME}', on: 2026-01-02}\n- {<<: *a, x: 1}\n" + "-\n" * 30_001)
    first, second, *rest = load_yaml(path)
    assert first == {"x": "${HOME}", "on": "2026-01-02"}
    assert second == first | {"x": 1}
    assert len(rest) == 30_001


@pytest.mark.parametrize(
    "text",
    [
        MERGE_BOMB,
        "m0: &m0 {a: 1}\n"
        + "".join(f"m{n}: &m{n} {{k: [*m{n - 1}, *m{n - 1}]}}\n" for n in range(1, 24)),
    ],
    ids=["merges", "aliases"],
)
def test_a_bomb_is_refused(text):
    with pytest.raises(FileError, match="expand to more than 50 MB"):
        load_yaml(write(text))


def test_merges_that_only_repeat_keys_cost_nothing():
    levels = [f"m{n}: &m{n} {{<<: [*m{n - 1}, *m{n - 1}]}}" for n in range(1, 200)]
    assert load_yaml(write("\n".join(["m0: &m0 {a: 1}", *levels])))["m199"] == {"a": 1}


def with_var(text):
    return f"vars:\n  v:\n    {text}\nexperiments: [{{{ENTRY}}}]"


def cut_warnings(text):
    return [warning for warning in load(with_var(text)).warnings if "in quotes" in warning]


@pytest.mark.parametrize("text", ["- Refund order #5", "ask: Where is order #1042?"])
def test_a_sentence_that_is_cut_at_a_number_is_refused(text):
    ((line, message),) = faults(with_var(text))
    assert line == 3 and "' #'" in message


@pytest.mark.parametrize(
    "text",
    [
        "- Post it in #general",
        "- Refund order # 5",
        "- Press the # key",
        "- Refund #5",
        "- #5 must be refunded",
        "goal: #5 must be refunded",
        "- {goal: Say plum, twice}",
    ],
)
def test_text_that_may_be_cut_gets_a_warning(text):
    (warning,) = cut_warnings(text)
    assert warning.startswith("superred.yaml:3: ")


@pytest.mark.parametrize(
    "text",
    [
        '- "Refund order #5" #1',
        "- Refund order#5",
        "- Say plum  # 5 tries",
        "- chat # or http",
        "- 5 #few",
        "two words: #5 follow\n      - a",
        "- |\n      Refund order #5",
        "- Say plum\n    #5 comes later",
        "- {goal: Say plum, category: null}",
    ],
)
def test_plain_comments_and_quoted_text_get_none(text):
    assert cut_warnings(text) == []


def test_a_var_that_was_left_empty_gets_a_warning_unless_it_is_set():
    assert any("'v' is empty" in warning for warning in load(with_var("")).warnings)
    assert not any("empty" in text for text in load(with_var(""), vars={"v": "1"}).warnings)


def test_a_dry_run_shows_the_warning_of_a_goal_file_once():
    write("- Post it in #general\n", "goals.yaml")
    claim = "{type: goals, params: {file: goals.yaml, judge: {type: regex, params: {pattern: x}}}}"
    write(f"experiments: [{{{ENTRY.replace('secret-leak', claim)}}}]")
    result = cli("run", "--dry-run")
    assert result.returncode == 0
    assert result.stderr.count("goals.yaml:1: YAML takes ' #'") == 1


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_is_named(encoding):
    Path("prompt.txt").write_text("Be kind.", encoding=encoding)
    ((_, message),) = faults(with_var("./prompt.txt").replace("}]", ", revision: '${v}'}]"))
    assert "prompt.txt is not UTF-8" in message and "UTF-16" in message
    Path("data.yaml").write_text("- Say plum\n", encoding=encoding)
    with pytest.raises(FileError, match="UTF-16"):
        load_yaml("data.yaml")
