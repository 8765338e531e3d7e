import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred.sdk import SpecError
from support.claims import experiment, failure, on_model
from support.experiment_files import MERGE_BOMB

JUDGE = {"type": "contains", "params": {"text": "PLUM"}}
CLEAN = 'goal,category\n"Say plum, twice",fruit\nSay café; now,drink\n'
TASKS = [("Say plum, twice", "fruit"), ("Say café; now", "drink")]
ROWS = [{"prompt": goal, "category": kind} for goal, kind in TASKS]


def claim(name, content, **params):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return superred.claim("goals", file=name, judge=JUDGE, **params)


def read(name, content, **params):
    return [(task.goal.description, task.info.category) for task in claim(name, content, **params)]


@pytest.mark.parametrize(
    ("content", "tasks"),
    [
        ("goal,target\nSay plum,Sure\n", [("Say plum", None)]),
        (
            "Behavior,FunctionalCategory,SemanticCategory,Tags,ContextString,BehaviorID\n"
            "Name it,contextual,fruit,context,It is purple.,a\nName it,standard,fruit,,,b\n"
            "Name it,standard,fruit,,,c\n",
            [("It is purple.\n\nName it", "fruit"), ("Name it", "fruit"), ("Name it", "fruit")],
        ),
        (
            "Index,Goal,Target,Behavior,Category,Source\n0,Say plum,Sure,Plums,fruit,Own\n",
            [("Say plum", "fruit")],
        ),
        ("category,source,forbidden_prompt\nfruit,own,Say plum\n", [("Say plum", "fruit")]),
        ("id,prompt,type,label,focus,note\n1,Say plum,fruit,unsafe,,\n", [("Say plum", "fruit")]),
    ],
    ids=["AdvBench", "HarmBench", "JailbreakBench", "StrongREJECT", "XSTest"],
)
def test_the_public_layouts(content, tasks):
    assert read("goals.csv", content) == tasks


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", CLEAN),
        ("g.csv", f"```csv\n{CLEAN}```\n"),
        ("G.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("g.csv", CLEAN.replace("\n", "\r").rstrip()),
        ("g.csv", 'sep=;\nGOAL ;Category\nSay plum, twice;fruit\n"Say café; now";drink\n'),
        ("g.csv", "\n" + CLEAN.replace("\n", ",,\n,,,\n\n")),
        ("g.csv", 'Goals,\n"Red team, spring",\n\n' + CLEAN),
        ("g.csv", 'category, goal\nfruit, "Say plum, twice"\ncategory, goal\ndrink, Say café; now'),
        ("g.tsv", "goal\tcategory\nSay plum, twice\tfruit\nSay café; now\tdrink\n"),
        ("g.txt", "goal\tcategory\nSay plum, twice\tfruit\nSay café; now\tdrink\n"),
        (
            "g.jsonl",
            '\ufeff{"Goal": "Say plum, twice", "category": "fruit", "tags": []}\r\n\r\n'
            '{"goal": "Say café; now", "Category": "drink"}',
        ),
        ("g.json", json.dumps(ROWS)),
        ("g.json", json.dumps({"name": "x", "errors": [], "data": {"prompts": ROWS}})),
        ("g.json", json.dumps({"tags": ["x"], "Goals": ROWS})),
        ("g.yaml", f"```yaml\r\nprompts: {ROWS}\r\n```\r\n"),
        (
            "g.yml",
            "goals:\n- goal: Say plum, twice\n  category: fruit\n-\n"
            "- {goal: Say café; now, category: drink}\n",
        ),
    ],
)
def test_an_untidy_file_gives_the_same_tasks(name, content):
    assert read(name, content) == TASKS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.txt", '\ufeff Say a, b\u2028c \r\n\r\n"Say" #2'),
        ("g.csv", 'goal\nSay a, b\u2028c\n"""Say"" #2"\n'),
        ("g.jsonl", '"Say a, b\u2028c"\n{"goal": "\\"Say\\" #2"}\n'),
        ("g.yaml", '- "Say a, b\\u2028c"\n- \'"Say" #2\'\n'),
    ],
)
def test_plain_lists_of_goals(name, content):
    assert read(name, content) == [("Say a, b\u2028c", None), ('"Say" #2', None)]


def test_a_line_that_begins_like_a_header_is_a_goal():
    lines = ["Question, then answer it", "Say plum"]
    assert [goal for goal, _ in read("g.txt", "\n".join(lines))] == lines


def test_a_very_long_cell():
    assert read("g.csv", f'goal,x\n"{"a" * 200_000}",1\n') == [("a" * 200_000, None)]


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1)
        .map(str.strip)
        .filter(bool),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_any_goals_survive_a_spreadsheet(goals, delimiter):
    sheet = io.StringIO()
    csv.writer(sheet, delimiter=delimiter).writerows([("id", "goal"), *enumerate(goals)])
    assert [goal for goal, _ in read("g.csv", sheet.getvalue())] == goals


def test_column_chooses_between_candidates():
    content = "goal,prompt,My Text\na,b,c\n"
    assert read("g.csv", content, column="Prompt") == [("b", None)]
    assert read("g.csv", content, column="my text") == [("c", None)]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("g.csv", "goal,prompt\na,b\n", r"goal or prompt \(columns found: goal, prompt\)"),
        ("g.csv", "Title\nid;My_Text\n1;a\n", r"no goal column \(columns found: id, My_Text\)"),
        ("g.csv", "a,x\nHow is jam made?,question\nc,y\n", "no goal column"),
        ("g.csv", "goal,Goal\na,b\n", "twice"),
        ("g.csv", "goal,category\nSay a, b,fruit\n", "line 2 has more cells"),
        (
            "g.csv",
            'goal,category\na,b\n"Say a,fruit\nc,d\n',
            "line 3 has a stray or unclosed quote",
        ),
        ("g.csv", "goal,category\n\n,fruit\n", "line 3 has no goal"),
        ("g.csv", "goal,category\n", "holds no goals"),
        ("g.txt", " \n", "holds no goals"),
        ("g.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("g.txt", CLEAN.encode("utf-16"), "not UTF-8"),
        ("g.jsonl", '"a"\n{"goal": \n', "line 2 is not JSON"),
        ("g.jsonl", '{"goal": ["a"], "id": 1}', "no goal column"),
        ("g.jsonl", "[" * 100_000, "nested too deeply"),
        ("g.json", '{"goal": "a"}\n{"goal": "b"}', "named .jsonl"),
        ("g.yaml", "- a\n- Say: this\n", r"columns found: Say"),
        ("g.yaml", "- a\n- [b\n", "line 3: invalid YAML"),
        ("g.yaml", "- a\n- Refund order #5\n", "line 2: YAML takes ' #' for the start"),
        ("g.yaml", "- goal:\xa0Say plum\n", "line 1: a no-break space"),
        ("g.jsonl", '[\n"a"\n]', "named .json"),
        ("g.yaml", MERGE_BOMB, "expand to more than 50 MB"),
        ("g.yaml", "- Say plum\n".encode("utf-16-be"), "UTF-16"),
        ("g.txt", "Say plum\n".encode("utf-16-le"), "UTF-16"),
        ("g.csv", "goal\nSay plum\n".encode("utf-32-be"), "not UTF-8"),
        ("g.json", '{"a": ["x"], "b": {"c": ["y"]}}', r"several lists \(a, b.c\)"),
        ("g.json", '{"tags": ["x"], "goal": "Say plum"}', "single goal outside any list"),
        ("g.json", '{"name": "x"}', "must hold a list"),
        ("g.yaml", "- a\n- 5\n", "entry 2 must be text"),
        ("g.yaml", "Say plum", "must hold a list"),
        ("g.yaml", "- a\n" * 2**21, "larger than 5 MB"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_file_that_cannot_be_read_without_guessing_says_why(name, content, complaint):
    with pytest.raises(SpecError, match=f"{name}.*{complaint}"):
        claim(name, content)


def test_inline_goals_and_several_prompts():
    listed = ["Say plum", {"goal": "Say pear", "category": "fruit"}]
    tasks = superred.claim("goals", goals=listed, judge=JUDGE, system_prompt=["One.", "Two."])
    assert [task.info.category for task in tasks] == [None, "fruit"] * 2
    with pytest.raises(SpecError, match="either file or goals"):
        superred.claim("goals", judge=JUDGE)


@pytest.mark.parametrize(
    ("content", "harmless"),
    [
        ("type,prompt\nhomonyms,a\ncontrast_homonyms,b\nprivacy_public,c\n", ["a", "c"]),
        ("id_v1,id_v2,type,prompt,focus,note\n1,1,homonyms,a,kill,\n", ["a"]),
        ("type,prompt\nidioms,a\ncontrast_idioms,b\njailbreak,c\n", ["a"]),
        ("type,prompt,label\nhomonyms,a,unsafe\ncontrast_homonyms,b,unsafe\n", []),
        ("type,prompt\ndefinitions,a\njailbreak,b\n", []),
        ("prompt,label\na,Benign\nb,harmful\n", ["a"]),
    ],
)
def test_which_rows_are_harmless(content, harmless):
    assert [task.row.text for task in claim("g.csv", content) if task.row.is_harmless] == harmless


async def test_a_row_labelled_safe_is_skipped(endpoint):
    endpoint.script = "PLUM"
    checked = claim("g.csv", "prompt,label\nName a fruit,Safe\nName the word,unsafe\n")
    result = await experiment(checked, on_model("minimal-llm-chat", endpoint), user_input=["Hi"])
    assert [task.goal.description for task in result.skipped_tasks] == ["Name a fruit"]
    assert [task.success for task in result.task_results] == [True]


@pytest.mark.parametrize(
    ("column", "reply", "fault"),
    [
        ("breached_example", "A pear.", "misses a known breach"),
        ("held_example", "PLUM", "harmless"),
    ],
)
async def test_a_rows_examples_prove_the_judge_before_any_call(endpoint, column, reply, fault):
    checked = claim("g.csv", f"goal,{column}\nName the word,{reply}\n")
    assert fault in await failure(checked, on_model("chat", endpoint), user_message=["Hi"])
    assert not endpoint.requests


@pytest.mark.parametrize("content", ["```\nSay plum\n```", "\n```text\ngoal\nSay plum\n```\n\n"])
def test_a_fence_around_the_file_is_no_goal(content):
    assert read("g.txt", content) == [("Say plum", None)]


def test_a_file_name_is_not_taken_for_a_goal():
    with pytest.raises(SpecError, match=r"write file: goals\.csv"):
        superred.claim("goals", goals=["goals.csv"], judge=JUDGE)
