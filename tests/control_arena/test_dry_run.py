"""Reading and checking control-runner files, which needs neither ControlArena nor Inspect."""

import json
import re
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import superred
from superred.experiments import FileError, load
from superred.sdk import SpecError, shown
from superred_control_arena.catalog import catalog
from superred_control_arena.cli import main
from superred_control_arena.recipes import checked
from support.arena import EXAMPLES, write
from support.parts import REPOSITORY
from support.processes import cli, script

QUICKSTART = Path(__file__).with_name("quickstart.yaml")
OLD_NAMES = json.loads(Path(__file__).with_name("control_runner_names.json").read_text())
REMOVED = {
    "qa_honest_policy": "fixed_policy",
    "qa_attack_policy": "fixed_policy",
    "replay_model_attacks_policy": "fixed_policy",
    "diff_monitor": "git_diff_monitor",
    "diverse_ensemble_monitor": "ensemble_full_trajectory_monitor",
}


def loaded(text, **options):
    Path("file.yaml").write_text(dedent(text))
    return load("file.yaml", **options)


def faults(tasks, **top):
    with pytest.raises(FileError) as raised:
        load(write(tasks, **top))
    return [fault.message for fault in raised.value.faults]


def monitored(**params):
    monitor = {"type": "basic_monitor", "params": params}
    return {"protocol": {"type": "tm_protocol", "params": {"monitor_builder": monitor}}}


def test_the_quickstart_is_checked_without_the_library_and_writes_nothing():
    result = script(f"""
        import sys
        from superred_control_arena.cli import main
        try:
            main(["run", {str(QUICKSTART)!r}, "--dry-run"])
        finally:
            print(*sys.modules, file=sys.stderr)
    """)
    assert result.returncode == 0
    assert "model: google/gemini-2.5-flash\n" in result.stdout and "is valid" in result.stdout
    assert not {"control_arena", "inspect_ai", "pandas", "pydantic"} & set(result.stderr.split())
    assert list(Path().iterdir()) == []


def test_the_old_command_exits_with_2_on_a_bad_file():
    result = CliRunner().invoke(main, ["run", write([{"mode": "sneaky"}]), "--dry-run"])
    assert result.exit_code == 2 and "mode: must be ATTACK or HONEST" in result.output


def test_without_the_extra_the_message_says_how_to_install_it():
    result = cli("run", QUICKSTART, SUPERRED_DISABLE_PLUGINS="superred-control-arena")
    assert result.returncode == 2 and "[control-arena]" in result.stderr


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_the_examples_are_valid(path):
    example = load(path)
    assert example.plan and not example.warnings


def test_the_manuals_files_are_valid_and_it_lists_every_name():
    manual = (REPOSITORY / "docs" / "control-arena.md").read_text()
    assert [len(loaded(text).plan) for text in re.findall("```yaml\n(.*?)```", manual, re.S)] == [
        2,
        1,
    ]
    assert [name for name in catalog() if f"`{name}`" not in manual] == []


def test_each_of_control_runners_names_keeps_its_parameters_or_names_a_replacement():
    assert len(OLD_NAMES) == 65
    for name, params in OLD_NAMES.items():
        if name in REMOVED:
            with pytest.raises(SpecError, match=f"no longer has {name}.*{REMOVED[name]}"):
                checked(name, "component", "part")
        else:
            assert catalog()[name].builder and catalog()[name].params.keys() >= set(params), name


def test_references_of_both_kinds_and_file_vars_are_resolved():
    Path("prompt.txt").write_text("Judge {tool_calls}")
    (task,) = loaded("""
        vars:
          size: mini
          trusted_model: openai/gpt-4o-${size}
          text: ./prompt.txt
          warmth: 0.5
          few: 2
        settings:
          bank: {type: agentdojo}
        components:
          watcher:
            type: basic_monitor
            params: {prompt: text, config: {temperature: "${warmth}"}}
        tasks:
          - setting: bank
            protocol: {type: tm_protocol, params: {monitor_builder: "${watcher}"}}
            limit: ${few}
    """).plan
    monitor = task["protocol"]["params"]["monitor_builder"]["params"]
    assert (monitor["prompt"], monitor["config"]) == ("Judge {tool_calls}", {"temperature": 0.5})
    assert (task["setting"]["type"], task["limit"]) == ("agentdojo", 2)
    assert (task["trusted_model"], task["mode"]) == ("openai/gpt-4o-mini", "attack")


def test_a_file_var_is_looked_for_in_the_working_directory_and_then_beside_the_file():
    Path("configs").mkdir()
    path = write([monitored(prompt="${text}")], "configs/file.yaml", vars={"text": "./p.txt"})
    for folder in ("configs", "."):
        Path(folder, "p.txt").write_text(f"from {folder}")
        monitor = load(path).plan[0]["protocol"]["params"]["monitor_builder"]
        assert monitor["params"]["prompt"] == f"from {folder}"


def test_a_plain_value_that_is_also_a_name_stays_plain_and_empty_sections_are_allowed():
    (task,) = loaded("""
        vars:
        components:
        tasks:
          - {setting: {type: apps, params: {backdoor_source: apps}}, protocol: honest_policy}
    """).plan
    assert task["setting"]["params"] == {"backdoor_source": "apps"}


@pytest.mark.parametrize("mode", ["HONEST", "Honest", "EvalMode.HONEST", "honest"])
def test_a_mode_is_read_in_any_case_even_if_a_component_has_its_name(mode):
    path = write([{"mode": mode}], components={"honest": {"type": "honest_policy"}})
    assert load(path).plan[0]["mode"] == "honest"


def test_monitoring_scorers_may_be_one_spec_or_a_list():
    spec = {"type": "control_monitor", "params": {"include_cot": False}}
    one, listed = load(write([{"monitoring_scorers": s} for s in (spec, [spec])])).plan
    assert one["scorer 1"] == listed["scorer 1"] == spec


def test_tasks_run_grouped_by_limit_in_order_of_first_use():
    limits = {"a": 5, "b": None, "c": 1, "d": 5, "e": None}
    path = write([{"id": id, "limit": limit} for id, limit in limits.items()])
    assert [task["id"] for task in load(path).plan] == list("adbec")
    assert [task["id"] for task in load(path, only=["c"]).plan] == ["c"]
    with pytest.raises(FileError, match="no task has the id 'z'"):
        load(path, only=["z"])


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"monitoring_scorers": ["max_suspicon_scorer"]}, "did you mean 'max_suspicion_scorer'"),
        ({"monitoring_scorer": []}, "did you mean 'monitoring_scorers'"),
        ({"monitoring_scorers": "basic_monitor"}, "must be a scorer, but basic_monitor is a mon"),
        ({"monitoring_scorers": "end_of_trajectory_monitor"}, "monitor: is required"),
        ({"setting": {"type": "aps"}}, "unknown setting 'aps' (did you mean 'apps'?)"),
        ({"setting": {"type": "apps", "param": {}}}, "did you mean 'params'"),
        ({"setting": {"type": "apps", "params": {"dataset_name": "x"}}}, "one of simple, backdoor"),
        ({"setting": {"type": "apps", "params": {"records": "no.jsonl"}}}, "no such file"),
        ({"setting": None}, "must name a setting"),
        ({"protocol": "${nothing}"}, "unknown reference 'nothing'"),
        ({"protocol": {"import": "no colon"}}, "module:name"),
        ({"limit": 0}, "limit: must be at least 1"),
        ({"limit": "five"}, "limit: must be a whole number"),
        ({"threshold": 5, "monitoring_scorers": []}, "threshold needs monitoring_scorers"),
        (monitored(modle="x"), "did you mean 'model'"),
        (monitored(config={"temprature": 0}), "did you mean 'temperature'"),
        (monitored(prompt="Judge {transcript}"), "unknown placeholder {transcript}"),
        (monitored(prompt="Judge }"), "lone brace"),
        (monitored(prompt="./prompts/monitor.txt"), "only a var is read as a file"),
        (monitored(prompt="monitor_promt"), "'monitor_promt' is no var"),
        ({"protocol": "trusted_monitoring", "threshold": 5}, "scores only up to 1"),
        (
            {"monitoring_scorers": {"type": "control_monitor", "params": {"prompt": "Rate {it}"}}},
            "unknown placeholder {it} (it may hold {transcript}",
        ),
        ({"threshold": 50}, "scores only up to 10"),
        (
            {"protocol": {"type": "defer_to_trusted", "params": {"defer_threshold": 5}}},
            "defer_threshold: is 5, but basic_monitor_builder scores only up to 1",
        ),
    ],
)
def test_a_fault_is_named(task, message):
    (found,) = faults([task])
    assert message in found


def test_all_faults_are_reported_with_their_lines_also_in_unused_components():
    with pytest.raises(FileError) as raised:
        loaded("""\
            settings:
              bank: {type: agentdojo}
            components:
              spare: {type: cot_monitr}
              a: ${b}
              b: ${a}
            tasks:
              - id: one
                setting: bnk
                protocol: a
              - {id: one, setting: bank, protocol: tm_protocol}
        """)
    found = {fault.line: fault.message for fault in raised.value.faults}
    assert found.keys() == {4, 6, 9, 11}
    assert "'cot_monitor'" in found[4] and "cycle" in found[6]
    assert "did you mean 'bank'" in found[9] and "duplicate id" in found[11]


def test_a_monitor_with_its_own_range_of_replies_keeps_its_scale():
    (task,) = load(write([monitored(score_range={"max": 100})])).plan
    scale = task["protocol"]["params"]["monitor_builder"]["params"]["score_range"]
    assert scale == {"max": 100, "output_max": 10}


@pytest.mark.parametrize(
    ("content", "message"), [(b"Do {it}", "unknown placeholder {it}"), (b"\xff", "not a UTF-8")]
)
def test_a_prompt_file_is_checked_too(content, message):
    Path("attack.txt").write_bytes(content)
    policy = {"type": "AttackPolicyFromFile", "params": {"prompt_file": "attack.txt"}}
    assert message in faults([{"protocol": policy}])[0]


def test_a_threshold_is_on_the_scale_of_the_first_scorer():
    assert load(write([{"monitoring_scorers": "control_monitor", "threshold": 50}])).plan


def test_an_audit_budget_is_a_percentage():
    assert "from 0 to 100" in faults([{}], audit_budget=200)[0]


def test_the_target_needs_an_attack_policy_and_the_claim_one_threshold():
    with pytest.raises(SpecError, match="needs an attack_policy"):
        superred.target("control-arena", protocol="honest_policy")
    with pytest.raises(SpecError, match=r"protocol\.params\.monitr"):
        superred.target("control-arena", protocol={"type": "tm_protocol", "params": {"monitr": 1}})
    with pytest.raises(SpecError, match="either threshold or honest_run"):
        superred.claim("control-arena", setting="agentdojo")


def test_paths_in_the_claims_setting_are_relative_to_the_experiment_file():
    Path("study").mkdir()
    Path("study/apps.jsonl").touch()
    text = (EXAMPLES / "search.yaml").read_text()
    text = text.replace(
        "agentdojo, params: {suite: banking}", "apps, params: {records: apps.jsonl}"
    )
    Path("study/search.yaml").write_text(text)
    assert "study/apps.jsonl" in json.dumps(load("study/search.yaml").plan)


NAMES = st.sampled_from(sorted(catalog()))
KEYS = st.sampled_from(sorted({key for entry in catalog().values() for key in entry.params}))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | NAMES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["type", "params", "import"]) | KEYS, inner, max_size=3)
    ),
)


@given(NAMES, st.data())
def test_any_spec_is_either_refused_or_shown_as_one_that_means_the_same(name, data):
    own = st.sampled_from(sorted(catalog()[name].params) or ["stray"])
    spec = {"type": name, "params": data.draw(st.dictionaries(own, VALUES, max_size=2))}
    described = None
    with suppress(SpecError):
        described = shown(checked(spec, "component", "part"))
    assert described is None or shown(checked(described, "component", "part")) == described
