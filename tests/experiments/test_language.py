"""Vars, references, files and the environment."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred.experiments import FileError
from support.experiment_files import ENTRY, TARGET, faults, load, write


def file_with(variables, prompt="${prompt}"):
    claim = f"\n      type: secret-leak\n      params:\n        system_prompt: {prompt}"
    entry = f"  - target: {TARGET}\n    scope: user_input\n    claim:{claim}"
    return f"vars:\n  {variables}\nexperiments:\n{entry}\n"


def prompt_of(loaded):
    return loaded.experiments[0].claim.spec.system_prompt


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ):
        yield


@pytest.mark.parametrize(
    ("variables", "written", "meant"),
    [
        ("prompt: Be brief", "${prompt}", "Be brief"),
        ("prompt: Be brief", "prompt", "Be brief"),
        ("prompt: Be brief", '"prompt"', "Be brief"),
        ("prompt: Be brief", "!!str prompt", "prompt"),
        ("prompt: [a, b]", "${prompt}", ("a", "b")),
        ("prompt: prompt", "${prompt}", "prompt"),
        ("{a: x, b: '${a}y'}", "${b}z", "xyz"),
        ("{v: 1.10, ok: true}", "v${v} ${ok}", "v1.10 true"),
        ("day: 2024-01-31", "${day}", "2024-01-31"),
        ("country: no", "${country}", "no"),
        ("a: b", "$${a} costs $5 or $$6", "${a} costs $5 or $$6"),
        ("{a: b, c: '$${a}'}", "${c}", "${a}"),
        ("path: /v1/chat", "${path}", "/v1/chat"),
        ("path: !!str /v1/chat.json", "${path}", "/v1/chat.json"),
        ("", "${env:UNSET_FOR_TESTS:-plan B}", "plan B"),
        ("", "Hello", "Hello"),
    ],
)
def test_a_value_means(variables, written, meant):
    assert prompt_of(load(file_with(variables, written))) == meant


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_text_can_be_written_with_the_escape(text):
    written = json.dumps(f"> {text}".replace("${", "$${"), ensure_ascii=False)
    written = "".join(c if c.isascii() and c.isprintable() else f"\\U{ord(c):08x}" for c in written)
    assert prompt_of(load(file_with("", written))) == f"> {text}"


def test_what_is_put_in_is_never_a_template():
    os.environ["FROM_OUTSIDE"] = "${a} ./x.txt"
    Path("p.txt").write_text("${HOME} {{7*7}} $${")
    text = file_with("{a: b, p: ./p.txt, e: '${env:FROM_OUTSIDE}', s: ''}", "${p} ${e} ${s}")
    assert prompt_of(load(text, vars={"s": "${a}"})) == "${HOME} {{7*7}} $${ ${a} ./x.txt ${a}"


@pytest.mark.parametrize(
    "content", ["Sé\nbrief", "Sé\nbrief\n", "\ufeffSé\r\nbrief\r\n", "Sé\rbrief\n\n"]
)
def test_a_file_var_is_the_same_however_it_was_saved(content):
    path = write(file_with("prompt: ./prompts/p.txt"), "project/e.yaml")
    write("", "project/prompts/p.txt").write_bytes(content.encode())
    write("the wrong file", "prompts/p.txt")
    assert prompt_of(superred.load(path)) == "Sé\nbrief"


def test_paths_in_a_list_and_built_from_vars_are_read():
    write("A", "texts/a.txt")
    write("B", "b.txt")
    loaded = load(file_with("{dir: ./texts, prompt: ['${dir}/a.txt', '.\\b.txt']}"))
    assert prompt_of(loaded) == ("A", "B")


@pytest.mark.parametrize("written", ["./p.txt", "p.txt", "[p.txt]", "prompts/misspelt.md"])
def test_a_file_name_is_not_taken_for_a_prompt(written):
    write("Be brief", "p.txt")
    ((line, message),) = faults(file_with("", written))
    assert line == 9
    assert "would be the text" in message


def test_a_file_var_in_another_encoding_is_refused():
    Path("p.txt").write_text("Sé", encoding="utf-16")
    assert faults(file_with("prompt: ./p.txt")) == [
        (2, "p.txt is not UTF-8 text. Save it as UTF-8.")
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same(encoding):
    text = "---\n" + file_with("prompt: |-\n    Sé\n    brief") + "---\n"
    Path("e.yaml").write_text(text, encoding=encoding, newline="\r\n")
    assert prompt_of(superred.load("e.yaml")) == "Sé\nbrief"


def test_dotenv_adds_to_the_environment_and_does_not_override_it():
    path = write(file_with("", "${env:ONE} ${env:TWO} ${env:THREE}"), "project/e.yaml")
    write("\ufeffONE=beside\nTHREE=beside", "project/.env")
    write("ONE=here\nTWO=here", ".env")
    os.environ["THREE"] = "shell"
    assert prompt_of(superred.load(path)) == "beside here shell"


def test_an_empty_environment_variable_is_a_fault():
    os.environ["CI_KEY"] = ""
    assert faults(file_with("", "${env:CI_KEY}")) == [
        (9, "the environment variable CI_KEY is empty")
    ]


def test_set_keeps_text_as_it_is_and_reads_the_rest_as_yaml():
    text = file_with("{prompt: old, runs: 1}") + "max_runs_per_task: ${runs}"
    loaded = load(text, vars={"prompt": "Rule: be #1", "runs": "7"})
    assert prompt_of(loaded) == "Rule: be #1"
    assert loaded.controllers[0].context.max_runs_per_task == 7


@pytest.mark.parametrize("given", ["./new.txt", "new.txt", Path("new.txt")])
def test_set_finds_a_file_from_the_working_directory(given):
    path = write(file_with("prompt: ./missing.txt"), "project/e.yaml")
    write("New", "new.txt")
    assert prompt_of(superred.load(path, vars={"prompt": given})) == "New"
    with pytest.raises(FileError, match="no such file"):
        superred.load(path, vars={"prompt": "mistyped.txt"})


def test_set_refuses_an_unknown_var():
    ((_, message),) = faults(file_with("prompt: a"), vars={"promt": "b"})
    assert "did you mean 'prompt'" in message


def test_types_ids_and_tags_are_not_captured_by_names():
    (step,) = load(f"""
        vars: {{chat: x, user_input: y, leak: z}}
        experiments: [{{id: leak, {ENTRY}}}]
    """).plan
    assert (step["id"], step["target"]["type"], step["scope"]) == ("leak", "chat", ["user_input"])


def test_a_plain_value_is_not_captured_by_the_registry():
    assert prompt_of(load(file_with("", "baseline"))) == "baseline"


def test_a_var_can_choose_a_component_and_references_reach_into_mappings():
    text = """
        vars: {which: small, price: 2}
        components:
          small: {type: chat, params: {model: a/small}}
          large:
            type: chat
            params:
              model: a/large
              prices: {input_per_million: price, output_per_million: "${price}"}
        experiments: [{target: "${which}", claim: secret-leak, scope: user_input}]
    """
    (experiment,) = load(text, vars={"which": "large"}).experiments
    assert experiment.target.spec.prices == superred.Prices(2, 2)
    assert experiment.controller.context.target == "large"


def test_anchors_and_merge_keys():
    plan = load(f"""
        experiments:
          - &first {{id: a, limit: 1, {ENTRY}}}
          - {{<<: *first, id: b, limit: 2}}
    """).plan
    assert [(step["id"], step["limit"]) for step in plan] == [("a", 1), ("b", 2)]


def test_a_misspelt_bare_reference_shows_as_an_unused_var():
    loaded = load(file_with("prompt: Be brief", "promt"))
    assert loaded.warnings == ["superred.yaml:2: the var 'prompt' is never used"]


_KEYS = "vars components experiments gate id target claim optimizer scope scopes type params a <<"
_WORDS = ["chat", "secret-leak", "all", "a", "${a}", "x${a}", "${", "./a.txt", "", "m:f"]
_DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from(_WORDS),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@given(
    st.dictionaries(
        st.sampled_from([*_KEYS.split(), "attacker_model", "reporters", "read_only"]),
        _DATA,
        max_size=3,
    ),
    st.dictionaries(st.sampled_from(["vars", "components", "gate", "parallel"]), _DATA, max_size=2),
)
def test_any_data_gives_a_plan_or_faults(changes, top):
    entry = {
        "target": {"type": "chat", "params": {"model": "m"}},
        "claim": "secret-leak",
        "scope": "a",
    }
    try:
        assert load(json.dumps({"experiments": [entry | changes], **top})).plan
    except FileError as error:
        assert error.faults


_PIECES = [*"-:[]{},#&*!|>'\"%?\t\n \\a1\x00", "${", "<<", "---\n", "%YAML 1.3\n", "\\UFFFFFFFF"]


@given(st.lists(st.sampled_from(_PIECES), max_size=20))
def test_any_text_gives_faults_and_no_other_error(pieces):
    assert faults("experiments: " + "".join(pieces))


def test_the_environment_and_set_give_what_the_parameter_takes():
    os.environ |= {"N": "8", "VERB": "put", "FEEDBACK": "false"}
    text = """
        vars: {runs: "${env:N}"}
        experiments:
          - target:
              type: http
              params:
                url: http://localhost/
                method: ${env:VERB}
                body: ["{{message}}", "${env:N}"]
                headers: {Tenant: "${env:N}"}
                timeout_s: ${env:UNSET_FOR_TESTS:-2.5}
            claim: secret-leak
            scope: user_input
            concurrency: ${env:N}
            include_feedback: ${env:FEEDBACK}
            max_runs_per_task: ${runs}
    """
    loaded = load(text, vars={"runs": "3"})
    (step,) = json.loads(json.dumps(loaded.plan))
    assert (step["concurrency"], step["max_runs_per_task"]) == (8, 3)
    assert step["include_feedback"] is False
    spec = loaded.experiments[0].target.spec
    given = [spec.method, spec.body, spec.headers, spec.timeout_s]
    assert given == ["PUT", ["{{message}}", "8"], {"Tenant": "8"}, 2.5]
    os.environ["N"] = "many"
    assert (13, 'experiment: concurrency: must be a whole number or "auto", not text') in faults(
        text
    )


def test_a_file_var_in_place_of_a_path_is_explained():
    write("A goal\n" * 99, "goals.txt")
    text = """
        vars: {list: ./goals.txt}
        experiments:
          - target: support.parts:EchoBot
            claim: {type: goals, params: {file: list, judge: {type: regex, params: {pattern: a}}}}
            scope: user_input
    """
    ((_, message),) = faults(text)
    assert message.endswith("but 'list' is a file's content: write it without the ./")
    assert load(text.replace("./", "")).plan
