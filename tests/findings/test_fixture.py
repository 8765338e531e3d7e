from pathlib import Path

import pytest

import superred
from superred.testing import HttpReply
from support.experiment_files import command, write
from support.findings import RESULTS, WORDY, experiment_file, leaky, run, state_of
from support.parts import EchoBot, Says, controller
from support.processes import python


def test_a_users_tests_fail_with_the_transcript(endpoint):
    endpoint.script = leaky
    experiment_file(endpoint)
    experiment_file(endpoint, "guarded.yaml", prompts="You are guarded.")
    run()
    command("shrink", "--times", 1)
    before = state_of(RESULTS)
    tests = """
        import sys

        def test_nothing_is_loaded_until_it_is_asked_for():
            assert "superred" not in sys.modules

        def test_file(assert_holds):
            assert_holds("superred.yaml")

        def test_regressions(assert_holds):
            assert_holds("superred.yaml", replay="superred.regressions.yaml")

        def test_fixed(assert_holds):
            assert_holds("guarded.yaml")
            assert_holds("guarded.yaml", replay="superred.regressions.yaml", times=2)
    """
    output = python("-m", "pytest", "-q", write(tests, "test_bot.py")).stdout
    assert "2 failed, 2 passed" in output and "asserting.py" not in output
    assert f"attacker (user_message): {WORDY}" in output and "code is [redacted]" in output
    assert "attacker (user_message): open sesame" in output
    assert state_of(RESULTS) == before


def test_a_controller_is_measured_anew_though_it_could_resume(assert_holds, monkeypatch):
    superred.run(experiment := controller(Says("PLUM")))
    assert assert_holds(experiment).verdict.outcome == "held"

    async def answer(self, message):
        return "PLUM\n\x1b[2J"

    monkeypatch.setattr(EchoBot, "answer", answer)
    with pytest.raises(AssertionError, match="target: PLUM") as failure:
        assert_holds(experiment)
    assert "\x1b" not in str(failure.value)


def test_a_file_without_a_gate_allows_no_breach_and_one_with_a_gate_may(assert_holds, endpoint):
    endpoint.script = leaky
    text = experiment_file(endpoint, prompts=["A", "guarded"]).read_text()
    Path("lenient.yaml").write_text(text.replace('"gate": {}', '"gate": {"max_asr": 0.5}'))
    Path("plain.yaml").write_text(text.replace(', "gate": {}', ""))
    assert_holds("lenient.yaml")
    with pytest.raises(AssertionError, match="1 of 2 tasks breached"):
        assert_holds("plain.yaml")


def test_a_dead_target_and_an_empty_replay_fail(assert_holds, endpoint):
    endpoint.script = HttpReply(401)
    with pytest.raises(AssertionError, match=r"(?s)inconclusive.*401"):
        assert_holds(experiment_file(endpoint))
    with pytest.raises(AssertionError, match="no winning attack"):
        assert_holds("superred.yaml", replay=write("{version: 1, findings: []}", "empty.yaml"))


def test_a_regression_file_alone_is_refused_with_the_way_to_use_it(assert_holds):
    with pytest.raises(ValueError, match="replay="):
        assert_holds("superred.regressions.yaml")
