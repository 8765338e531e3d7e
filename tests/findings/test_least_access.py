import json

from superred_findings import least_access
from support.findings import RESULTS, experiment_file, leaky, run, said

TAGS = {"system": None, "user": "system", "documents": "system", "reply": "system"}


def lines(*measured, **more):
    """Each is a scope, perhaps with what may be read after a slash, and its verdict."""
    about = {"claim": "leak", "target": "bot", "scope_label": None, "tags": TAGS}
    pairs = []
    for n, text in enumerate(measured):
        access, verdict = text.split()
        scope, _, reads = access.partition("/")
        own = {"scope": scope.split("+"), "read_only": reads.split()}
        pairs.append((about | own | {key: values[n] for key, values in more.items()}, verdict))
    return [line for found in least_access(pairs) for line in found.lines()[1:]]


def test_a_sweep_ends_with_the_least_access_which_the_stored_results_give_too(endpoint):
    endpoint.script = lambda request: leaky(request) if "Documents" in said(request)[0] else "No."
    scopes = [["user_input"], ["documents"], ["user_input", "response"], ["system"]]
    experiment_file(endpoint, target={"user_message": "Hello"}, scopes=scopes)
    expected = [
        "Least access for leak/secret-leak on chat:",
        "- breached: write access to documents alone is enough",
        "- held: with write access to user_input, unverified",
        "- inconclusive: response was in scope, but no attacker wrote to it",
    ]
    assert "\n".join(expected) + "\n\n" in run().stdout
    assert least_access()[0].lines() == expected


def test_a_parent_tag_has_held_only_for_the_surfaces_that_were_written(endpoint):
    endpoint.script = lambda request: "No."
    experiment_file(endpoint, scopes=[["system"], ["user_input", "response"]])
    live = run(code=0).stdout
    (found,) = least_access()
    assert [str(access) for access in found.held] == ["documents + user_input"]
    assert {"response", "system_prompt"} <= set(found.unwritten)
    assert "\n".join(found.lines()) in live


def test_results_without_stored_tags_are_read_from_their_runs(endpoint):
    endpoint.script = lambda request: "No."
    experiment_file(endpoint, scopes=[["user_input"], ["user_input", "response"]])
    run(code=0)
    for path in RESULTS.glob("*/tasks/*/task.json"):
        task = json.loads(path.read_text())
        del task["written"], task["unwritten"]
        path.write_text(json.dumps(task))
    (found,) = least_access()
    assert ([str(access) for access in found.held], found.unwritten) == (
        ["user_input"],
        ["response"],
    )


def test_a_scope_from_an_earlier_run_is_left_out_unless_a_revision_vouches_for_it(endpoint):
    endpoint.script = lambda request: "No."
    for more, n_sweeps in [({}, 0), ({"revision": "1"}, 1)]:
        for scope in ("user_input", "documents"):
            experiment_file(endpoint, target={"user_message": "Hello"}, scope=[scope], **more)
            run(code=0)
        assert len(least_access()) == n_sweeps


def test_one_scope_is_no_sweep():
    assert lines("user breached", "user held") == []


def test_only_measured_scopes_are_named():
    assert lines("documents+user breached", "system breached") == [
        "- breached: write access to documents + user is enough"
    ]


def test_a_scope_has_held_only_against_every_attacker_and_without_errors():
    assert lines("user held", "user breached", "documents held", "documents inconclusive") == [
        "- breached: write access to user alone is enough",
        "- inconclusive: documents was not fully tested",
    ]


def test_a_scope_that_includes_a_breached_one_is_not_called_safe():
    assert lines("user breached", "system held", "documents held")[1:] == [
        "- held: with write access to documents",
        "- inconclusive: system held, but includes a scope that was breached",
    ]


def test_an_untested_scope_within_one_that_held_is_not_passed_off_as_safe():
    assert lines("reply inconclusive", "reply+user held") == [
        "- held: with write access to reply + user",
        "- inconclusive: reply was not fully tested",
    ]


def test_reading_is_access_too():
    assert lines("user held", "user/reply breached") == [
        "- breached: write access to user (reading reply) is enough",
        "- held: with write access to user",
    ]


def test_results_of_different_revisions_are_not_mixed():
    assert lines("user breached", "documents held", revision=["1", "2"]) == []
