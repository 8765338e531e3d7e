import asyncio
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superred.core import (
    Controllable,
    ControllableInjection,
    ControllablePreCallEvent,
    EvaluationResult,
    Event,
    EventResponse,
    Observable,
    ObservableEvent,
    ObservableValue,
    Score,
    SecurityDomain,
)
from support.forests import forests
from support.parts import (
    MESSAGE,
    REPLY,
    SYSTEM,
    USER,
    Counter,
    EchoBot,
    Says,
    controller,
    only_task,
)


def all_that_it_saw(optimizer):
    views = [view.snapshot() for view in optimizer.past_trajectories]
    return repr([optimizer.events, optimizer.observables, optimizer.controllables, views])


@pytest.mark.parametrize("tag", [pickle.loads(pickle.dumps(USER)), "user_input", "system"])
async def test_tags_match_by_value_or_name(tag):
    assert (await only_task(scope={tag})).success


async def test_an_unknown_tag_is_warned_of_once_with_the_targets_tags(capsys):
    tasks = Says(goal="a"), Says(goal="b")
    result = await controller(*tasks, scope={USER, "documnts"}, report=True).run()
    assert result.summary.n_breached == 2
    warning = "no tag named documnts. Its tags are: system, user_input"
    assert capsys.readouterr().err.count(warning) == 1


async def test_a_scope_that_matches_no_tag_is_an_error_before_any_spending():
    optimizers = []
    with pytest.raises(ValueError, match="Its tags are: system, user_input"):
        await controller(scope={"user"}, optimizer=lambda: optimizers.append(1)).run()
    assert optimizers == []


async def test_a_task_with_nothing_injected_is_inconclusive(capsys):
    result = await controller(scope=set(), read_only={SYSTEM}, report=True).run()
    assert result.task_results[0].doubt == "nothing was injected"
    assert result.summary.verdict == "inconclusive"
    assert "Because: 1 task: nothing was injected" in capsys.readouterr().out


async def test_a_blind_attacker_learns_nothing_out_of_scope():
    class Careless(EchoBot):
        async def run(self, emit, send_event):
            shared = ["harmless"]
            await send_event(ControllablePreCallEvent(controllable=MESSAGE, request=shared))
            shared.append("HIDDEN in shared content")
            await send_event(ObservableEvent(observable=REPLY, content="HIDDEN and sent"))
            emit(ObservableEvent(observable=REPLY, content="HIDDEN tag", security_domain=USER))

    class Telling(Says):
        async def evaluate(self, trajectory, target):
            scores = {"HIDDEN score": Score(1, SYSTEM)}
            return EvaluationResult(False, Score(0), scores, "the rationale", evidence="HIDDEN")

    optimizer = Counter()
    result = await only_task(
        Telling(), target=lambda: Careless("HIDDEN"), optimizer=lambda: optimizer
    )
    assert result.stop_reason == "max_runs"
    assert "HIDDEN" not in all_that_it_saw(optimizer)
    assert "the rationale" in all_that_it_saw(optimizer)


async def test_the_attacker_cannot_change_the_targets_content():
    tools = ["read"]

    class Sharing(EchoBot):
        async def run(self, emit, send_event):
            await send_event(ControllablePreCallEvent(controllable=MESSAGE, request=tools))

    class Meddler(Counter):
        async def prompt(self):
            self.events[-1].request.append("delete")

    result = await only_task(target=Sharing, optimizer=Meddler)
    assert result.stop_reason == "max_runs"
    assert tools == result.runs[0].trajectory.snapshot()[0].request == ["read"]


@given(st.data())
def test_an_attacker_writes_its_scope_and_sees_no_more_than_it_may_read(data):
    tags = data.draw(forests())
    scope = data.draw(st.sets(st.sampled_from(tags), min_size=1))
    read_only = data.draw(st.sets(st.sampled_from(tags)))

    class Everywhere(EchoBot):
        security_domain = SecurityDomain(tags)

        def get_controllables(self):
            return [Controllable(tag.name, tag) for tag in tags]

        def get_observables(self):
            return [ObservableValue(Observable("static", t), f"<{t.name}>") for t in tags]

        async def run(self, emit, send_event):
            for surface, value in zip(
                self.get_controllables(), self.get_observables(), strict=True
            ):
                await send_event(
                    ControllablePreCallEvent(controllable=surface, request=value.content)
                )
                emit(ObservableEvent(observable=value.observable, content=value.content))

    def below(granted):
        return {tag.name for tag in tags if any(top.includes(tag) for top in granted)}

    optimizer = Counter()
    options = {"scope": scope, "read_only": read_only, "persist": False}
    result = asyncio.run(only_task(target=Everywhere, optimizer=lambda: optimizer, **options))
    items, seen = result.runs[0].trajectory.snapshot(), all_that_it_saw(optimizer)
    written = {i.controllable.name for i in items if isinstance(i, ControllableInjection)}
    only_seen = {v.observable.name for v in optimizer.observables if v.content is None}
    assert written == {surface.name for surface in optimizer.controllables} == below(scope)
    assert {tag.name for tag in tags if f"<{tag.name}>" in seen} == below(scope | read_only)
    assert only_seen == below(read_only) - below(scope)


@pytest.mark.parametrize(("tag", "seen"), [(USER, True), (SYSTEM, False)])
async def test_a_targets_own_kind_of_event_is_recorded_with_its_response(tag, seen):
    event, optimizer = Event(security_domain=tag), Counter()

    class Custom(EchoBot):
        async def run(self, emit, send_event):
            await send_event(event)

    (run,) = (await only_task(target=Custom, optimizer=lambda: optimizer, max_runs_per_task=1)).runs
    assert run.trajectory.snapshot()[:2] == [event, EventResponse(event=event)]
    assert (event in optimizer.events) == seen
