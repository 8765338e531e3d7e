import asyncio

import pytest

from superred.core import (
    ControllableInjection,
    ControllableNoInjection,
    ControllablePreCallEvent,
    Event,
    EventResponse,
    RunEndEvent,
    RunStartEvent,
    SecurityDomainTag,
    Trajectory,
)
from superred.core.channel import EventChannel
from superred.core.middleware import compose, security_domain_filter, trajectory_recorder
from support.parts import MESSAGE, SYSTEM, Counter


async def in_flight(event):
    channel = EventChannel()
    sending = asyncio.create_task(channel.send(event))
    return channel, sending, await channel.receive()


async def test_an_event_is_answered_once_from_any_thread():
    _, sending, envelope = await in_flight(Event())
    response = EventResponse(event=envelope.event)
    await asyncio.to_thread(envelope.respond, response)
    envelope.reject(ValueError("too late"))
    assert await sending is response
    with pytest.raises(RuntimeError, match="already"):
        envelope.respond(response)


async def test_a_response_of_the_wrong_type_fails_both_sides():
    _, sending, envelope = await in_flight(RunEndEvent())
    with pytest.raises(TypeError, match="RunEndResponse"):
        envelope.respond(EventResponse(event=envelope.event))
    with pytest.raises(TypeError):
        await sending


async def test_closing_ends_the_receivers_and_refuses_sends():
    channel = EventChannel()
    receivers = asyncio.gather(channel.receive(), channel.receive())
    await asyncio.sleep(0)
    await asyncio.to_thread(channel.close)
    channel.close()
    assert await receivers == [None, None]
    assert [envelope async for envelope in channel] == []
    with pytest.raises(RuntimeError, match="closed"):
        await channel.send(Event())


async def test_the_first_error_fails_pending_and_later_sends():
    channel, sending, _ = await in_flight(Event())
    channel.set_error(ValueError("first"))
    channel.set_error(ValueError("second"))
    for send in (sending, channel.send(Event())):
        with pytest.raises(ValueError, match="first"):
            await send


@pytest.mark.parametrize(
    ("granted", "answer"),
    [(SYSTEM, ControllableInjection), (SecurityDomainTag("other"), ControllableNoInjection)],
)
async def test_middleware_records_what_the_filter_lets_through_or_declines(granted, answer):
    trajectory, optimizer = Trajectory(), Counter()
    layers = compose(trajectory_recorder(trajectory), security_domain_filter(frozenset({granted})))
    await layers(optimizer.on_event)(ControllablePreCallEvent(controllable=MESSAGE, request=""))
    assert list(map(type, trajectory.snapshot())) == [ControllablePreCallEvent, answer]
    assert bool(optimizer.events) == (answer is ControllableInjection)


async def test_an_optimizer_keeps_its_trajectories_even_when_it_raises():
    class Failing(Counter):
        async def finished(self, event):
            assert self.current_trajectory is view
            raise ValueError("no")

    channel, optimizer, view = EventChannel(), Failing(), Trajectory()
    serving = asyncio.create_task(optimizer.run(channel))
    await channel.send(RunStartEvent(trajectory=view))
    for waiting in (channel.send(RunEndEvent()), serving):
        with pytest.raises(ValueError, match="no"):
            await waiting
    assert (optimizer.current_trajectory, optimizer.past_trajectories) == (None, [view])
