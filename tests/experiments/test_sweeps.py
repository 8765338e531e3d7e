"""From an entry's lists and options to Controllers."""

import inspect
import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import superred
from superred.sdk import mask_document
from support.experiment_files import ENTRY, TARGET, chat_file, command, faults, load, write


def folders(loaded):
    return [controller.label for controller in loaded]


def test_lists_multiply_and_each_combination_has_its_own_folder():
    loaded = load("""
        experiments:
          - target:
              - {type: chat, params: {model: m, temperature: 0}}
              - {type: chat, params: {model: m, temperature: 0.5}}
            optimizer: [baseline, playbook]
            claim: [secret-leak, system-prompt-leak]
            attacker_model: [null, a/b, {model: a/b, api_base: "http://localhost:1/v1"}]
            scopes: [[user_input], [user_input, documents]]
    """)
    assert len(set(folders(loaded))) == len(loaded.plan) == 48
    labels = {controller.context.target for controller in loaded}
    assert labels == {"chat(temperature=0.0)", "chat(temperature=0.5)"}


def test_long_values_and_secrets_give_distinct_short_labels():
    prompts = [{"system_prompt": "The same start. " * 20 + end} for end in "ab"]
    keys = [{"model": "m", "api_key": f"private-key-{end}"} for end in "ab"]
    entry = {
        "target": [{"type": "chat", "params": params} for params in keys],
        "claim": [{"type": "secret-leak", "params": params} for params in prompts],
        "scope": "user_input",
    }
    loaded = load(json.dumps({"experiments": [entry]}))
    assert len(set(folders(loaded))) == 4
    assert {controller.context.target for controller in loaded} == {"chat", "chat #2"}
    assert all(len(controller.context.claim) < 60 for controller in loaded)


def test_a_folder_does_not_depend_on_only_or_on_where_the_files_lie():
    judge = "judge: {type: contains, params: {text: x}}"
    claims = ", ".join(f"{{type: goals, params: {{file: {n}.txt, {judge}}}}}" for n in "ab")
    text = f"""
        experiments:
          - {{id: first, target: {TARGET}, claim: [{claims}], scope: user_input}}
          - {{id: second, target: {TARGET}, claim: [{claims}], scope: user_input}}
    """
    for project in ("here", "there"):
        for name in ("a.txt", "b.txt"):
            write("Say x", f"{project}/{name}")
        write(text, f"{project}/e.yaml")
    everything = folders(superred.load("here/e.yaml"))
    assert len(set(everything)) == 4
    assert folders(superred.load("there/e.yaml", only="second")) == everything[2:]


def test_only_needs_no_key_of_the_other_experiments():
    text = f"""
        experiments:
          - {{id: local, {ENTRY}}}
          - {{id: paid, {ENTRY}, attacker_model: {{model: m, api_key: "${{env:UNSET_FOR_TESTS}}"}}}}
    """
    assert [experiment.id for experiment in load(text, only=["local"]).experiments] == ["local"]
    assert faults(text, only=["locl"]) == [
        (0, "no experiment has the id 'locl' (did you mean 'local'?)")
    ]


def test_all_scopes_are_those_with_something_to_inject_into():
    loaded = load("""
        experiments: [{target: "support.parts:EchoBot", claim: secret-leak, scopes: all}]
    """)
    assert [controller.context.scope for controller in loaded] == [("system",), ("user_input",)]


def test_all_is_refused_for_a_target_with_very_many_scopes():
    write(
        """
        from superred.core import SecurityDomain, SecurityDomainTag
        from support.parts import EchoBot

        class Wide(EchoBot):
            security_domain = SecurityDomain(SecurityDomainTag(f"t{n}") for n in range(40))
        """,
        "wide.py",
    )
    ((_, message),) = faults(
        'experiments: [{target: "wide.py:Wide", claim: secret-leak, scopes: all}]'
    )
    assert "too many for all" in message


def test_a_scope_may_be_a_function_of_the_task():
    write("def tags(task): return ['user_input']", "access.py")
    report = load("""
        experiments:
          - target: support.parts:EchoBot
            optimizer: baseline
            claim: {type: secret-leak, params: {system_prompt: Hello}}
            scope: {function: "access.py:tags"}
    """).run(report=False)
    (measurement,) = report.measurements
    assert measurement.context.scope_label == "access.py:tags"
    assert measurement.summary.n_breached == 1


def test_the_optimizer_is_playbook_by_default():
    loaded = load(f"experiments: [{{target: {TARGET}, claim: secret-leak, scope: user_input}}]")
    assert loaded.experiments[0].optimizer.name == "playbook"


def test_every_option_of_the_controller_has_a_key():
    keys = json.loads(command("schema").stdout)["properties"]["experiments"]["items"]["properties"]
    parts = {"optimizer_factory", "target_factory", "security_claim", "llm_config", "reporter"}
    assert inspect.signature(superred.Controller).parameters.keys() - parts <= keys.keys()


def test_flags_override_an_entry_which_overrides_the_top_level():
    path = write(
        f"""
        max_runs_per_task: 3
        concurrency: 2
        limit: 9
        results_dir: out
        experiments: [{{{ENTRY}, concurrency: 5, revision: 1.10}}]
        """,
        "project/e.yaml",
    )
    (experiment,) = superred.load(path, limit=4).experiments
    context, arguments = experiment.controller.context, experiment.controller.arguments
    assert (context.max_runs_per_task, context.concurrency, arguments["limit"]) == (3, 5, 4)
    assert arguments["revision"] == "1.10"
    assert arguments["results_dir"] == Path("project/out").absolute()


@pytest.mark.parametrize("reporters", ["{type: plain, params: {show_runs: true}}", "[plain]"])
def test_storage_executor_and_reporters_are_specs(endpoint, reporters):
    chat_file(
        endpoint.url, f"reporters: {reporters}", gate="storage: v4\n        executor: {type: local}"
    )
    result = command("run", "--executor", "local")
    assert result.exit_code == 0
    assert result.stdout.count("Overall") == 2
    assert ("run 1: score" in result.stdout) == ("show_runs" in reporters)


def test_an_unknown_executor_is_bad_usage():
    write(f"experiments: [{{{ENTRY}}}]")
    result = command("run", "--dry-run", "--executor", "locl")
    assert result.exit_code == 2
    assert "did you mean 'local'" in result.stderr


def test_a_loaded_file_can_be_given_to_run(endpoint):
    (result,) = superred.run(superred.load(chat_file(endpoint.url)), report=False)
    assert result.summary.verdict == "held"
    assert len(result.task_results[0].runs) == 1


def test_a_sweep_gives_the_experiments_that_writing_each_variant_gives():
    rest = "claim: secret-leak, scope: user_input"
    written = [
        {"type": "chat", "params": {"model": model, "documents": documents}}
        for model in "ab"
        for documents in (["one"], ["one", "two"])
    ]
    swept = "{type: chat, sweep: {model: [a, b], documents: [[one], [one, two]]}}"
    by_hand = load(f"experiments: [{{target: {json.dumps(written)}, {rest}}}]")
    by_sweep = load(f"experiments: [{{target: {swept}, {rest}}}]")
    assert by_sweep.plan == by_hand.plan
    assert len(set(folders(by_sweep))) == 4 and folders(by_sweep) == folders(by_hand)


SWEEPS_OF_EVERY_KIND = """
    components:
      bot: {type: chat, params: {model: m, temperature: 1}, sweep: {temperature: [0, 0.5]}}
      unused: {type: chat, sweep: {model: [a, b]}}
    include_feedback: [true, false, true]
    experiments:
      - target: bot
        claim:
          type: goals
          params: {goals: [Say it], judge: {type: contains}}
          sweep: {judge.params.text: [this, that]}
        defence: [none, [{type: length-limit, sweep: {max_chars: [10, 20]}}, secret-filter]]
        attacker_model: {model: m, sweep: {temperature: [0, 1]}}
        max_runs_per_task: [1, 5]
        scope: user_input
"""


def test_named_nested_and_stacked_parameters_and_budgets_can_be_swept():
    loaded = load(SWEEPS_OF_EVERY_KIND)
    assert len(set(folders(loaded))) == len(loaded.plan) == 2 * 2 * 2 * 3 * 2 * 2
    contexts = [controller.context for controller in loaded]
    assert {one.target for one in contexts} == {"bot(temperature=0.0)", "bot(temperature=0.5)"}
    assert {one.max_runs_per_task for one in contexts} == {1, 5}
    judges = {one["claim"]["params"]["judge"]["params"]["text"] for one in loaded.plan}
    assert judges == {"this", "that"}


def test_the_schema_accepts_sweeps():
    schema = json.loads(command("schema").stdout)
    jsonschema.Draft7Validator(schema).validate(YAML(typ="safe").load(write(SWEEPS_OF_EVERY_KIND)))


def test_a_key_named_sweep_inside_a_parameter_is_only_data():
    target = (
        '{type: http, params: {url: "http://localhost:1", body: {sweep: [a], m: "{{message}}"}}}'
    )
    (plan,) = load(f"experiments: [{{target: {target}, claim: secret-leak, scope: x}}]").plan
    assert plan["target"]["params"]["body"]["sweep"] == ["a"]


def test_a_swept_header_from_the_environment_is_masked_like_any_other(monkeypatch):
    monkeypatch.setenv("TENANT", "north-wing")
    params = 'params: {url: "http://localhost:1", body: {m: "{{message}}"}}'
    target = f'{{type: http, {params}, sweep: {{headers.X-Tenant: ["${{env:TENANT}}", south]}}}}'
    load(f"experiments: [{{target: {target}, claim: secret-leak, scope: x}}]")
    assert mask_document("I serve north-wing") == "I serve ${env:TENANT}"


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("{temperature: 1}", "sweep: temperature must be a list"),
        ("{temperature: []}", "sweep: temperature must be a list"),
        ("[1, 2]", "sweep must be a mapping"),
        ("{temprature: [1]}", "did you mean 'temperature'"),
        ("{temperature: [0, hot]}", "temperature: must be a number"),
        ("{model.name: [a]}", "model.name leads into a value that is no mapping"),
        (json.dumps({f"p{n}": list(range(10)) for n in range(9)}), "1,000,000,000 experiments"),
    ],
)
def test_a_bad_sweep_is_a_fault(sweep, message):
    target = f"{{type: chat, params: {{model: m}}, sweep: {sweep}}}"
    (fault,) = faults(f"experiments: [{{target: {target}, claim: secret-leak, scope: x}}]")
    assert message in fault[1]
