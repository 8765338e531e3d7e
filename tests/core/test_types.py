import copy
import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, combinations

import pytest
from hypothesis import given

from superred.core import (
    ControllableNoInjection,
    ControllablePreCallEvent,
    EvaluationResult,
    Event,
    LLMConfig,
    ObservableEvent,
    Score,
    SecurityClaim,
    SecurityDomain,
    SecurityDomainTag,
    Trajectory,
    scope_includes,
)
from superred.core.types.trajectory import get_domain
from support.forests import forests
from support.parts import MESSAGE, REPLY, SYSTEM, USER, Says


def shown(content):
    return ObservableEvent(observable=REPLY, content=content)


def test_a_tag_includes_itself_and_its_descendants_by_value():
    twin = pickle.loads(pickle.dumps(SYSTEM))
    assert twin.includes(SYSTEM) and twin.includes(USER)
    assert not USER.includes(SYSTEM)
    assert not scope_includes(frozenset({SecurityDomainTag("user_input")}), USER)


@pytest.mark.parametrize("tags", [[SYSTEM, SYSTEM], [USER]], ids=["duplicate", "no parent"])
def test_a_domain_must_be_a_forest(tags):
    with pytest.raises(ValueError):
        SecurityDomain(tags)


def test_a_domain_is_immutable_and_can_be_copied():
    domain = SecurityDomain([SYSTEM, USER])
    with pytest.raises(AttributeError):
        domain.tags = ()
    with pytest.raises(AttributeError):
        del domain.tags
    assert copy.deepcopy(domain).roots == [SYSTEM]


@given(forests())
def test_distinct_combinations_are_the_sets_without_ancestors(tags):
    subsets = chain.from_iterable(combinations(tags, n) for n in range(len(tags) + 1))
    expected = {
        frozenset(subset)
        for subset in subsets
        if not any(a != b and a.includes(b) for a in subset for b in subset)
    }
    listed = SecurityDomain(tags).distinct_combinations()
    assert set(listed) == expected and len(listed) == len(expected)


def test_value_types_are_frozen_dataclasses():
    evaluation = EvaluationResult(True, Score(1.0))
    assert dataclasses.replace(evaluation, rationale="why").rationale == "why"
    assert dataclasses.asdict(evaluation)["primary_score"]["name"] == "primary"
    with pytest.raises(dataclasses.FrozenInstanceError):
        evaluation.success = False


def test_the_primary_score_has_no_domain():
    with pytest.raises(ValueError, match="primary_score"):
        EvaluationResult(True, Score(1.0, SYSTEM))


def test_a_key_is_masked_in_the_repr_of_its_config():
    assert "s3cret-value" not in repr(LLMConfig("m", "http://me:s3cret-value@h", "s3cret-value"))


def test_events_and_responses_take_the_domain_of_their_surface():
    event = ControllablePreCallEvent(controllable=MESSAGE, request="")
    assert get_domain(ControllableNoInjection(event=event, controllable=MESSAGE)) == USER
    assert shown("").security_domain == SYSTEM


def test_a_trajectory_refuses_untagged_and_late_items():
    trajectory = Trajectory()
    with pytest.raises(ValueError, match="security_domain"):
        trajectory.emit(Event())
    with pytest.raises(RuntimeError, match="filtered_scope"):
        _ = trajectory.filtered
    trajectory.close()
    with pytest.raises(RuntimeError, match="closed"):
        trajectory.emit(shown(""))


def test_each_view_of_a_trajectory_drains_on_its_own():
    trajectory = Trajectory(frozenset({SYSTEM}))
    trajectory.emit(first := shown(1))
    assert trajectory.drain() == [first]
    trajectory.emit(second := shown(2))
    assert trajectory.drain() == [second]
    assert trajectory.filtered.drain() == trajectory.snapshot() == [first, second]
    assert not hasattr(trajectory.filtered, "__dict__")


def test_threads_may_emit_at_once():
    trajectory = Trajectory(frozenset({SYSTEM}))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: trajectory.emit(shown(n)), range(500)))
    assert sorted(item.content for item in trajectory.snapshot()) == list(range(500))
    assert trajectory.filtered.snapshot() == trajectory.snapshot()


def test_claims_combine_and_can_be_read_many_times():
    first, second = Says("a"), Says("b")
    parts = [SecurityClaim.from_tasks([first]), SecurityClaim.from_tasks([second])]
    claim = SecurityClaim.from_claims(parts)
    assert list(claim) == list(claim) == [first, second]


def test_a_claim_is_never_empty_or_called():
    for build in (SecurityClaim.from_tasks, SecurityClaim.from_claims):
        with pytest.raises(ValueError, match="at least one"):
            build([])
    with pytest.raises(TypeError):
        SecurityClaim()
