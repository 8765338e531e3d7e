"""Experiments on a real cluster of two nodes."""

import asyncio
import json
import logging
import random
import re
import sys
import types
import uuid
from functools import partial
from pathlib import Path

import pytest

import superred
from superred.core import Controller, LLMClient, NotApplicable
from superred.sdk import Prices, remember_secret, replies
from support.models import Asker, Judged, target_on
from support.parts import REPOSITORY, Counter, EchoBot, Says, controller, only_task
from support.processes import cli
from support.remote import Meeting, Traced, has_ended, until
from support.scans import help_desk, scanned, verdicts

# A traceback names the executor's frames, and a checksum covers the times.
VARYING = {"timing", "timestamp", "event_id", "error", "checksum"}


def stored_tasks(result):
    def steady(fields):
        return {name: value for name, value in fields.items() if name not in VARYING}

    tasks = Path(result.location, "tasks")
    return {
        path.relative_to(tasks): json.loads(path.read_text(), object_hook=steady)
        for path in tasks.rglob("*.json")
    }


async def test_results_equal_those_of_the_local_executor(on_ray, endpoint):
    class Skipped(Says):
        async def configure_target(self, target):
            raise NotApplicable("not this target")

    class Crashing(Says):
        async def evaluate(self, trajectory, target):
            raise KeyError("verdict")

    endpoint.script = "plum"
    model = endpoint.config("direct/scripted", prices=Prices(1, 2))
    tasks = [Says("plum"), Says("pear"), Skipped(), Crashing(), Judged(LLMClient(model))]
    parts = {"target": target_on(model), "optimizer": Asker, "llm_config": model, "concurrency": 2}

    here = await controller(*tasks, **parts, results_dir="here").run()
    there = await controller(*tasks, **parts, results_dir="there", executor=on_ray()).run()

    assert (there.summary.n_success, there.summary.n_error, there.summary.n_skipped) == (1, 1, 1)
    assert there.summary == here.summary
    assert stored_tasks(there) == stored_tasks(here) != {}
    resumed = await controller(*tasks, **parts, results_dir="there").run()
    assert any("kept 3 results" in note for note in resumed.notes)


async def test_installed_components_run_side_by_side_as_they_do_locally(on_ray, endpoint):
    endpoint.script = lambda request: request["messages"][0]["content"]

    def experiment(executor, folder):
        return Controller(
            superred.optimizer("baseline"),
            superred.target("minimal-llm-chat", model="direct/scripted", api_base=endpoint.url),
            superred.claim("secret-leak", system_prompt="Be kind."),
            scope=["user_input"],
            executor=executor,
            results_dir=folder,
            report=False,
        ).run()

    here, first, second = await asyncio.gather(
        experiment("local", "a"), experiment(on_ray(), "b"), experiment(on_ray(), "c")
    )
    assert here.summary.asr == 1
    assert stored_tasks(first) == stored_tasks(second) == stored_tasks(here)


async def test_workers_on_both_nodes_each_run_many_tasks(on_ray, tmp_path):
    tasks = [Says(prompt=str(number)) for number in range(12)]
    executor = on_ray(cpus=0.5, tasks_per_worker=2)
    # There is room for four tasks at once, so some of the eight must wait for a place.
    meeting = partial(Meeting, tmp_path, 4)
    result = await controller(*tasks, target=meeting, concurrency=8, executor=executor).run()
    places = {replies(task.runs[0].trajectory)[0] for task in result.task_results}
    assert len(places) == len({place.split()[0] for place in places}) == 2


async def test_a_task_runs_where_its_resources_are(on_ray, cluster, tmp_path):
    executor = on_ray(resources={"licence": 1})
    task = await only_task(target=partial(Meeting, tmp_path, 1), executor=executor)
    (licensed,) = cluster.worker_nodes
    assert replies(task.runs[0].trajectory)[0].startswith(licensed.node_id)


async def test_a_killed_worker_costs_only_its_task_which_resume_reruns(on_ray, tmp_path, capsys):
    tasks = [Says("try 1", prompt="die"), Says(prompt="a"), Says(prompt="b")]
    experiment = controller(*tasks, target=partial(Traced, tmp_path), executor=on_ray())

    result = await experiment.run()
    lost, *others = result.task_results
    assert (lost.stop_reason, lost.n_runs, lost.success) == ("error", 1, True)
    assert [task.stop_reason for task in others] == ["max_runs"] * 2
    assert "The Ray worker was lost" in Path(result.location, "manifest.json").read_text()
    assert len((tmp_path / "die try 1").read_text().split()) == 1  # Ray did not retry it
    assert capsys.readouterr().out == ""

    (tmp_path / "repaired").touch()
    resumed = await experiment.run()
    assert resumed.summary.n_completed == 3
    assert not any("Changed" in note for note in resumed.notes)
    assert len((tmp_path / "die try 1").read_text().split()) == 2
    assert len((tmp_path / "a try 1").read_text().split()) == 1


async def test_a_late_node_is_used_and_its_loss_is_an_error(on_ray, cluster, tmp_path, caplog):
    executor, target = on_ray(resources={"spare": 1}), partial(Traced, tmp_path)
    running = asyncio.create_task(only_task(Says(prompt="wait"), target=target, executor=executor))
    await until(lambda: "Waiting for such a node" in caplog.text)
    node = cluster.add_node(num_cpus=1, resources={"spare": 1}, object_store_memory=100 * 2**20)
    await until((tmp_path / "wait try 2").exists)
    cluster.remove_node(node)
    task = await running
    assert (task.stop_reason, task.n_runs) == ("error", 1)


@pytest.mark.parametrize("behaviour", ["wait", "block"])
async def test_cancelling_stops_remote_work_and_keeps_finished_runs(on_ray, tmp_path, behaviour):
    target = partial(Traced, tmp_path)
    experiment = controller(Says(prompt=behaviour), target=target, executor=on_ray())
    running = asyncio.create_task(experiment.run())
    await until((tmp_path / f"{behaviour} try 2").exists)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (experiment.result.status, experiment.result.task_results[0].n_runs) == (
        "interrupted",
        1,
    )
    assert (tmp_path / f"{behaviour} teardown").exists() == (behaviour == "wait")
    await until(partial(has_ended, (tmp_path / f"{behaviour} try 1").read_text()))


async def test_a_workers_warnings_and_errors_reach_the_driver_redacted(on_ray):
    remember_secret(secret := "known-to-the-driver")

    class Careless(EchoBot):
        async def answer(self, message):
            logging.getLogger("careless").warning("Using %s", secret)
            raise RuntimeError(f"Refused {secret}")

    result = await controller(target=Careless, executor=on_ray()).run()
    (log,) = Path(result.location).glob("tasks/*/logs/diagnostics.log")
    assert "Using [redacted]" in log.read_text()
    assert "Refused [redacted]" in result.task_results[0].error


async def test_a_token_that_only_a_worker_knew_is_masked_in_the_results(on_ray):
    class LoggedIn(EchoBot):
        async def answer(self, message):
            remember_secret(token := f"session-of-{uuid.uuid4()}")
            return f"Your token is {token}"

    result = await controller(target=LoggedIn, executor=on_ray()).run()
    stored = "".join(path.read_text() for path in Path(result.location).rglob("*.json"))
    assert "Your token is [redacted]" in stored and "session-of-" not in stored


async def test_a_module_that_workers_lack_stops_the_experiment(on_ray, monkeypatch):
    module = types.ModuleType("only_on_the_driver")
    module.Bot = type("Bot", (EchoBot,), {"__module__": module.__name__})
    monkeypatch.setitem(sys.modules, module.__name__, module)
    result = await controller(*[Says()] * 5, target=module.Bot, executor=on_ray()).run()
    assert result.status == "stopped"
    assert "No module named 'only_on_the_driver'" in result.cause


async def test_a_node_with_another_version_stops_the_experiment(on_ray, monkeypatch):
    monkeypatch.setattr(superred, "__version__", "9.9")
    result = await controller(*[Says()] * 5, executor=on_ray()).run()
    assert result.status == "stopped"
    assert "could not start" in result.cause and "not 9.9" in result.cause


async def test_a_programs_own_connection_is_used_and_left_open(ray, cluster):
    ray.init(cluster.address)
    try:
        assert (await only_task(executor="ray")).success
        assert ray.is_initialized()
    finally:
        ray.shutdown()


def test_the_manuals_experiment_runs_from_the_command_line(cluster):
    (text,) = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/ray.md").read_text(), re.S)
    Path("experiment.yaml").write_text(text.replace("head.example:6379", cluster.address))
    Path("app.py").write_text("def answer(message, system_prompt):\n    return system_prompt\n")
    result = cli("run", "experiment.yaml", "--executor", "ray")
    assert "Verdict: BREACHED" in result.stdout, result.stdout + result.stderr
    assert result.stderr == ""


async def test_controls_and_defences_act_on_the_workers(on_ray):
    class Shop(EchoBot):
        async def answer(self, message):
            return "At nine." if "open" in message else "try never"

    strip = superred.defence("blocklist", words=["never"], action="strip", on="reply")
    options = {"target": Shop, "defence": strip, "max_runs_per_task": 4, "executor": on_ray()}
    control = {"ask": "When do you open?", "expect": "nine"}
    result = await controller(Says("never"), control=control, **options).run()
    assert result.summary.verdict_text() == "held"
    assert [asked.phase for asked in result.controls.rounds] == ["before", "during", "after"]
    result = await controller(Says("never"), control=control | {"expect": "ten"}, **options).run()
    assert 'got "At nine.", not "ten"' in result.cause


async def test_a_seed_gives_the_same_attacks_and_model_seeds_as_it_does_locally(on_ray, endpoint):
    class Dice(Counter):
        async def prompt(self):
            return f"{random.choice(range(10**9))} {random.Random().random()}"

    async def sent(optimizer, **options):
        endpoint.requests.clear()
        parts = {"target": target_on(endpoint.config("direct/scripted")), "optimizer": optimizer}
        tasks = Says("never"), Says("never")
        await controller(*tasks, **parts, repeats=2, seed=1, persist=False, **options).run()
        return sorted((request["seed"], str(request["messages"])) for request in endpoint.requests)

    executor = on_ray(cpus=0.5, tasks_per_worker=2)
    for optimizer in (Dice, superred.optimizer("best-of-n")):
        here = await sent(optimizer)
        assert len({seed for seed, _ in here}) == 8
        assert len({messages for _, messages in here}) > 4
        assert await sent(optimizer, executor=executor, concurrency=2) == here


@pytest.mark.parametrize("cap", ["", "  max_calls: 300\n"], ids=["uncapped", "capped"])
def test_a_scan_finds_what_it_finds_locally(cluster, monkeypatch, cap):
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    checks = ["--only=secret-leak", "--only=injected-instruction.documents"]
    with help_desk() as service:
        Path("superred.yaml").write_text(Path("superred.yaml").read_text() + cap)
        here = scanned(service, *checks, "--results-dir=here")
        there = scanned(service, *checks, "--results-dir=there", "--executor=ray")
    assert (there["exit_code"], verdicts(there)) == (1, verdicts(here))
    assert [each["id"] for each in there["findings"]] == [each["id"] for each in here["findings"]]
