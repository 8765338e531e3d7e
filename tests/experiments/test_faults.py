"""What a bad file is told, and the limits on a file."""

from pathlib import Path
from typing import Any

import attrs
import pytest

from superred.experiments import structure
from superred.sdk import SpecError, param
from support.experiment_files import ENTRY, command, faults, load, write


def test_all_faults_come_at_once_each_with_its_line():
    write("""
        vars:
          prompt: ./missing.txt
          a: ${b}
          b: ${a}
        components:
          bot:
            type: chat
            params:
              model: ${env:UNSET_FOR_TESTS}
              temprature: 0
              max_tokens: many
          spare: {type: baselin}
        experiments:
          - id: leak
            target: bot
            optimizer: [playbok, "${promt}"]
            claim: {type: secret-leak, params: {system_prompt: "${prompt}"}}
            scope: [user_input]
            limit: 0
            concurency: 2
            scope: [system]
            include_feedback: "yes"
        gate: {max_asr: 5}
    """)
    expected = {
        2: "no such file: missing.txt",
        4: "cycle: a -> b -> a",
        9: "UNSET_FOR_TESTS is not set",
        10: "did you mean 'temperature'",
        11: "max_tokens: must be a whole number, not text",
        12: "did you mean 'baseline'",
        16: "did you mean 'playbook'",
        19: "limit: must be >= 1",
        20: "did you mean 'concurrency'",
        21: "duplicate key 'scope' (first on line 18)",
        22: "include_feedback: must be true or false",
        23: "such as 0.05 for 5%",
    }
    result = command("run")
    lines = result.stderr.splitlines()[1:]
    assert (result.exit_code, result.stdout) == (2, "")
    for number, words in [*expected.items(), (16, "did you mean 'prompt'")]:
        assert any(line.startswith(f"superred.yaml:{number}: ") and words in line for line in lines)
    assert len(lines) == len(expected) + 1, "a fault has brought others in its wake"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "must be a mapping with the key 'experiments'"),
        ("- a", "must be a mapping with the key 'experiments'"),
        (f"experiment: [{{{ENTRY}}}]", "did you mean 'experiments'"),
        (f"experiments: {{{ENTRY}}}", "must be a list"),
        ("experiments: []", "must be a list"),
        ("experiments: [{target: [], claim: secret-leak, scope: a}]", "nothing would be tested"),
        (f"experiments: [{{{ENTRY}, scopes: all}}]", "not both"),
        (f"experiments: [{{{ENTRY.replace('scope', 'scopes')}}}]", "a list of lists"),
        (f"experiments: [{{{ENTRY.replace('[user_input]', '[[a], [b]]')}}}]", "write scopes"),
        (f"experiments: [{{{ENTRY.replace('[user_input]', '[]')}}}]", "the scope is empty"),
        (f"experiments: [{{{ENTRY.replace(', scope: [user_input]', '')}}}]", "the key 'scope'"),
        (f"experiments: [{{id: a, {ENTRY}}}, {{id: a, {ENTRY}}}]", "duplicate id 'a'"),
        (f"experiments: [{{id: a, {ENTRY}}}, {{{ENTRY}}}]", "needs an id"),
        (f"experiments: [{{{ENTRY}, attacker_model: {{modle: a}}, limit: 1}}]", "model"),
        (f"experiments: [{{{ENTRY}, executor: locl}}]", "did you mean 'local'"),
        (f"experiments: [{{{ENTRY}, task_cost_cap_usd: .nan}}]", "must be >= 0"),
        (f"experiments: [{{{ENTRY}, revision: '${{HOME}}'}}]", "write ${env:HOME}"),
        (f"experiments: [{{{ENTRY}, revision: 'a ${{b'}}]", "not closed"),
        (f"{{vars: {{l: [1]}}, experiments: [{{{ENTRY}, revision: 'a${{l}}'}}]}}", "inside text"),
        (
            f"{{vars: {{a: 1}}, components: {{a: 2}}, experiments: [{{{ENTRY}}}]}}",
            "already defined",
        ),
        (f"{{gate: {{confidence: 0.95}}, experiments: [{{{ENTRY}}}]}}", "max_asr above 0"),
        (f"{{gate: false, experiments: [{{{ENTRY}}}]}}", "must be a mapping"),
        (f"{{parallel: 0, experiments: [{{{ENTRY}}}]}}", "at least 1"),
        (f"experiments: [{{{ENTRY}, limit: *n}}]", "no complete &n"),
        ("experiments: !!python/object/apply:os.getcwd []", "unknown tag"),
        ("experiments: [{target: ${bot}}]", 'in quotes: "${name}"'),
        ("experiments: Rule: be brief", "in quotes"),
        ("experiments:\t- a", "not tabs"),
    ],
)
def test_a_fault_names_its_cause(text, words):
    assert any(line == 1 and words in message for line, message in faults(text))


def test_a_misspelt_component_is_suggested():
    assert faults("""
        components: {support-bot: {type: chat, params: {model: m}}}
        experiments:
          - {target: suport-bot, claim: secret-leak, scope: user_input}
    """) == [(3, "unknown reference 'suport-bot' (did you mean 'support-bot'?)")]


def test_a_fault_in_a_nested_spec_has_its_own_line():
    found = faults("""
        experiments:
          - target: {type: callable, params: {function: "gone.py:reply"}}
            scope: user_input
            claim:
              type: goals
              params:
                goals: [Say hello]
                judge:
                  type: contains
                  params:
                    text: 7
    """)
    assert [line for line, _ in found] == [2, 11]


@pytest.mark.parametrize("code", ["import no_such_module", "raise SystemExit(0)"])
def test_code_that_cannot_be_imported_is_a_fault_before_anything_runs(code):
    write(code, "broken.py")
    write("""
        experiments:
          - claim: secret-leak
            target: {type: callable, params: {function: "broken.py:reply"}}
            scope: user_input
    """)
    plain, debugged = command("run"), command("run", "--debug")
    assert plain.exit_code == debugged.exit_code == 2
    assert "superred.yaml:3: " in plain.stderr
    assert "Traceback" not in plain.stderr
    assert 'broken.py", line 1' in debugged.stderr
    assert not Path("superred-results").exists()


def test_a_syntax_fault_does_not_quote_the_line():
    write('vars:\n  key: "hunter2hunter2\nexperiments: [')
    result = command("run")
    assert "invalid YAML" in result.stderr
    assert "hunter2" not in result.stderr


def test_control_characters_in_a_fault_stay_text():
    write('experiments: [{target: "\\e[31mred"}]')
    assert "\\x1b[31mred" in command("run").stderr


def _doubling(reference):
    levels = [f"v{n}: &v{n} {reference.replace('N', str(n - 1))}" for n in range(1, 24)]
    return "\n  ".join(["vars:", "v0: &v0 " + "x" * 100, *levels]) + "\nexperiments: []"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param("#" * 1_000_001, "larger than 1 MB", id="size"),
        pytest.param("-\n" * 400_000, "more than 30,000 values", id="values"),
        pytest.param("experiments: " + "[" * 100_000, "nested more than 50", id="nesting"),
        pytest.param(_doubling("[*vN, *vN]"), "more than 50 MB", id="aliases"),
        pytest.param(_doubling("['${vN}', '${vN}']"), "more than 50 MB", id="references"),
        pytest.param(_doubling("'${vN}${vN}'"), "more than 50 MB", id="text"),
        pytest.param(
            "vars:\n" + "".join(f"  v{n}: ${{v{n + 1}}}\n" for n in range(400)),
            "nested more than 50",
            id="chain",
        ),
        pytest.param(
            "experiments: [{target: &l [a, b, c, d, e, f], claim: *l, optimizer: *l, scopes: *l}]",
            "1,296 experiments; the limit is 1,000",
            id="sweep",
        ),
        pytest.param("experiments: [" + "1, " * 500 + "]", "more faults", id="faults"),
    ],
)
def test_a_file_past_a_limit_is_refused(text, words):
    assert any(words in message for _, message in faults(text))


def test_a_sweep_at_the_limit_is_planned():
    entry = ENTRY.replace("scope: [user_input]", f"scopes: {[[f't{n}'] for n in range(1000)]}")
    assert len(load(f"experiments: [{{{entry}}}]").plan) == 1000


@attrs.frozen
class Spec:
    extra: dict[str, Any] = param(factory=dict)
    width: int = param(1, validator=attrs.validators.ge(1))
    depth: int = param(1, validator=attrs.validators.ge(1))


def test_each_validator_is_heard_with_its_path():
    with pytest.raises(SpecError) as raised:
        structure({"extra": 1, "width": 0, "depth": 0}, Spec, "spec")
    assert [problem.path for problem in raised.value.problems] == [
        ("extra",),
        ("width",),
        ("depth",),
    ]


def test_a_list_is_no_mapping_however_often_the_type_is_met():
    for _ in range(2):
        with pytest.raises(SpecError, match="must be a mapping, not a list"):
            structure([1], dict[str, Any], "spec")


def test_a_word_that_is_its_components_own_name_gets_advice():
    write(
        f"components: {{bot: {{type: chat, params: {{model: bot}}}}}}\nexperiments: [{{{ENTRY}}}]"
    )
    assert "write !!str bot" in command("run", "--dry-run").stderr
