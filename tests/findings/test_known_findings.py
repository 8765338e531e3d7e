"""Replay and the pytest fixture let the same findings pass as the gate does."""

import json

import pytest

from superred_findings import assert_holds
from superred_findings.asserting import let_pass
from support.experiment_files import command
from support.ranked import breaks, ids_by_word, ranked_file, run_json


@pytest.fixture
def known():
    """The id of BRAVO, which is accepted. ALPHA is below the gate, and DELTA is open."""
    ranked_file()
    breaks("ALPHA", "BRAVO", "DELTA")
    id = ids_by_word(run_json())["BRAVO"]
    command("accept", "superred.yaml", id, "--reason", "Known")
    ranked_file("{fail_on: high, accepted: superred.accepted.yaml}")
    return id


def test_a_replay_fails_only_for_a_finding_that_the_gate_counts(known):
    replayed = json.loads(command("replay", "--times", 1, "--json").stdout)
    assert replayed["exit_code"] == 1
    assert [(each["severity"], each["excuse"]) for each in replayed["findings"]] == [
        ("low", "the gate fails only from high up"),
        ("high", "accepted: Known"),
        ("critical", None),
    ]
    breaks("ALPHA", "BRAVO")
    done = command("replay", "--times", 1)
    assert done.exit_code == 0 and f"{known}, high" in done.stdout
    assert "Replay: PASSED with 2 breached tasks (3 findings, 2 breached, 1 held)" in done.stdout


def test_a_test_fails_with_the_new_breach_first_and_names_those_that_passed(known):
    with pytest.raises(AssertionError, match=r"did not hold: breached\n\nbreached: Say DELTA"):
        assert_holds("superred.yaml")
    breaks("BRAVO")
    assert let_pass(assert_holds("superred.yaml")) == [
        f"{known} words: Say BRAVO (accepted: Known)"
    ]
