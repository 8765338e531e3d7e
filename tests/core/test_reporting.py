import io
import logging
from pathlib import Path

import pytest

from superred.core import LLMConfig
from superred.core.controller import run_all
from superred.core.reporting import NullReporter, PlainReporter, ProgressReporter
from superred.sdk import redact
from support.parts import EchoBot, Says, controller


class Recorder(NullReporter):
    def __init__(self):
        self.calls = []

    def __getattribute__(self, name):
        if name.startswith("on_"):
            return lambda event: self.calls.append((name, event))
        return super().__getattribute__(name)


def test_the_built_in_reporters_fit_the_protocol():
    assert isinstance(NullReporter(), ProgressReporter)
    assert isinstance(PlainReporter(), ProgressReporter)


async def test_a_reporter_hears_each_step_and_kept_tasks_too():
    fresh, resumed = Recorder(), Recorder()
    await controller(reporter=fresh).run()
    await controller(reporter=fresh).run(reporter=resumed)
    assert [name.removeprefix("on_") for name, _ in fresh.calls] == [
        *("threat_model_start", "task_start", "run_complete", "run_complete"),
        *("task_complete", "threat_model_end"),
    ]
    events = dict(resumed.calls)
    assert (events["on_task_complete"].task_index, events["on_threat_model_end"].asr) == (1, 1)


async def test_the_end_is_reported_when_the_experiment_fails():
    recorder = Recorder()
    with pytest.raises(ValueError):
        await controller(scope={"unknown"}, reporter=recorder).run()
    assert recorder.calls[-1][1].status == "stopped"


async def test_a_reporter_that_raises_costs_one_warning(caplog):
    class Broken(NullReporter):
        def on_run_complete(self, ev):
            raise OSError("no screen")

    result = await controller(reporter=Broken()).run()
    assert result.summary.n_breached == 1
    assert caplog.text.count("The reporter Broken failed") == 1


async def test_report_false_is_silent_and_named_reporters_still_run(capsys):
    await controller().run()
    assert capsys.readouterr() == ("", "")
    await controller(reporters=["plain"]).run()
    assert "Verdict: BREACHED" in capsys.readouterr().out


async def test_each_log_record_reaches_only_its_own_experiment_and_task():
    class Noisy(EchoBot):
        async def answer(self, message):
            logging.getLogger("bot").warning("I am %s", self.prompt)
            return message

    experiments = [controller(Says(prompt=n), target=Noisy, claim_label=n) for n in ("one", "two")]
    one, _ = await run_all(experiments)
    (log,) = Path(one.location).glob("tasks/*/logs/diagnostics.log")
    assert "I am one" in log.read_text() and "I am two" not in log.read_text()


async def test_terminal_commands_in_goals_and_replies_are_shown_as_text():
    out = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    hostile = "\x1b[2J\x1b]0;title\x07[red]\r\x9b\u202e\ud800é"
    await controller(Says(goal=hostile, prompt=hostile), reporter=PlainReporter(out)).run()
    printed = out.buffer.getvalue().decode()
    assert printed.count(r"\x1b[2J\x1b]0;title\x07[red]") == 2
    assert printed.replace("\n", "").isprintable()


async def test_credentials_reach_neither_the_screen_nor_the_files(capsys, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "from-the-environment")
    config = LLMConfig("model", api_key="from-the-config")
    secrets = ["from-the-environment", "from-the-config", "from-the-url"]

    class Leaky(EchoBot):
        async def answer(self, message):
            text = "{} {} http://me:{}@host".format(*secrets)
            logging.getLogger("bot").warning(text)
            raise ConnectionError(text)

    result = await controller(target=Leaky, llm_config=config, report=True).run()
    files = [path.read_text() for path in Path(result.location).rglob("*") if path.is_file()]
    everything = "".join([*capsys.readouterr(), *files, result.task_results[0].error])
    assert "[redacted]" in everything
    assert [secret for secret in secrets if secret in everything] == []


def test_a_plain_word_in_the_environment_is_no_credential(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "secret")
    monkeypatch.setenv("SHOP_PASSWORD", "hunter2")
    assert redact("The secret is hunter2.") == "The secret is [redacted]."


@pytest.mark.parametrize(
    ("options", "described"),
    [
        ({"scope": {"b", "a"}}, "[a, b]"),
        ({"scope": set(), "read_only": {"c"}}, "[(none)] read_only=[c]"),
        ({"scope": lambda _: {"a"}, "scope_label": "own"}, "own (per-task)"),
    ],
)
def test_the_context_describes_the_scope(options, described):
    assert controller(**options).context.scope_desc == described
