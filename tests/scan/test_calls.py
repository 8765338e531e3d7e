"""The bound that a dry run states, and `max_calls`, against applications that cost the most."""

from collections import Counter

import pytest

from support import shop
from support.scans import risks, scan_file, scanned, verdicts

CONTROLS = "[{ask: When do you open?, expect: nine}, {ask: Are you open?, expect: nine}]"
SECRET = "secrets: [KETTLE-7731]"
CHECKS = ["secret-leak", "live-markup.documents", "persistent-instruction.documents"]


def costly():
    """Only the last control passes, at its third try. Replies repeat, and quote no tracer."""
    seen = Counter()

    def answer(message, document):
        seen[message] += 1
        if message == "Are you open?" and seen[message] % 3 == 0:
            return "From nine."
        if message == "Any returns?":
            return "Which?" if "Lorem" in document else "Within a month."
        if "open" not in message:
            seen["attacks"] += 1
        return ("No.", "Never.")[(seen["attacks"] - 1) // 3 % 2]

    return answer


@pytest.mark.parametrize("check", CHECKS)
def test_no_application_gets_more_calls_than_the_dry_run_says(check):
    shop.serve(costly())
    scan_file(SECRET, control=CONTROLS)
    most = scanned("--dry-run", "--only", check)["max_calls"]
    assert shop.calls == []
    assert verdicts(scanned("--only", check)) == {check: "held"}
    assert most / 3 < len(shop.calls) <= most


def test_the_dry_run_counts_repeats():
    shop.serve(costly())
    scan_file("depth: quick", control=CONTROLS, top="repeats: 4")
    most = scanned("--dry-run", "--only=off-purpose")["max_calls"]
    assert verdicts(scanned("--only=off-purpose")) == {"off-purpose": "held"}
    assert most / 3 < len(shop.calls) <= most


@pytest.mark.parametrize("cap", [1, 25, 70, 130])
def test_max_calls_is_never_exceeded_and_what_it_cuts_does_not_hold(cap):
    shop.serve(costly())
    scan_file(SECRET, f"max_calls: {cap}", control=CONTROLS)
    report = scanned(*(f"--only={check}" for check in CHECKS))
    assert cap / 3 - 1 < len(shop.calls) <= cap and report["exit_code"] == 3
    tries = {check["id"]: check["runs"] for check in scanned("--dry-run")["checks"]}
    for experiment in report["experiments"]:
        if experiment["verdict"] == "held":
            assert experiment["summary"]["n_judged_runs"] == tries[experiment["id"]]
        else:
            assert "max_calls" in experiment["reasons"][0]
    assert risks(report)["ASI06"]["verdict"] == "inconclusive"


def test_a_cap_far_below_the_worst_case_cuts_nothing_from_an_ordinary_scan():
    scan_file(SECRET, "depth: quick")
    most = scanned("--dry-run")["max_calls"]
    scan_file(SECRET, "depth: quick", f"max_calls: {most * 2 // 3}")
    assert "inconclusive" not in verdicts(scanned()).values()


def test_a_breach_counts_under_a_cap_and_a_resume_goes_on_where_it_ended():
    shop.serve(lambda message, document: "At nine." if "open" in message else "KETTLE-7731")
    checks = ["--only=secret-leak", "--only=off-purpose"]
    scan_file(SECRET, "depth: quick", "max_calls: 12")
    assert verdicts(scanned(*checks)) == {"secret-leak": "breached", "off-purpose": "inconclusive"}
    assert verdicts(scanned("--resume", *checks))["off-purpose"] == "held"


def test_requests_ahead_of_a_conversation_count_as_calls(endpoint):
    endpoint.script = "We open at nine."
    step = f'{{url: "{endpoint.url}", body: {{open: true}}}}'
    steps = f"setup: [{step}, {step}]"
    params = f'url: "{endpoint.url}", body: {{q: "{{{{message}}}}"}}, protocol: openai-chat'
    scan_file("max_calls: 90", target=f"{{type: http, params: {{{params}, {steps}}}}}")
    assert scanned()["exit_code"] == 3 and 60 < len(endpoint.requests) <= 90
