"""The target `http`: setup, a request for each turn, polls and teardown."""

import asyncio
import logging
import re
import time
from contextlib import aclosing

import aiohttp

from superred.core import EventHandler, EventResponseHandler
from superred.sdk import (
    Answer,
    BlockedError,
    EndpointError,
    Json,
    UnusableEndpointError,
    Usage,
    charge,
    jsonable,
)
from superred_targets.conversation import Turn
from superred_targets.http.client import content_type_of
from superred_targets.http.steps import Steps
from superred_targets.reading.beside import fields, texts_in
from superred_targets.reading.events import STREAMS, Event, lacking
from superred_targets.reading.failures import raise_if_failed
from superred_targets.reading.reader import Reader
from superred_targets.reading.target import ReadingTarget
from superred_targets.specs.http import Http
from superred_targets.specs.request import Poll

log = logging.getLogger("superred.targets")

_ONE_CALL = Usage(calls=1, unpriced_calls=1)
_TOKEN_LIMIT = re.compile(r"(^|\.)(max_?\w*tokens|num_predict)$", re.I)


class HttpTarget(ReadingTarget):
    _steps: Steps  # of the present run

    def __init__(self, spec: Http) -> None:
        documents = spec.documents if "document" in spec.placeholders() else None
        super().__init__(spec, documents=documents, shows_tool_calls=spec.shows_tool_calls)
        self._spec = spec
        self._gives_session_ids = spec.gives_session_ids()
        parameters = fields(jsonable([spec.body, spec.form, spec.query]))
        self._limit_is_set = any(_TOKEN_LIMIT.search(path) for path, _ in parameters)
        self._began = self._is_set_up = False
        self._cleaning: asyncio.Task[EndpointError | None] | None = None

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        self._steps = Steps(self._spec)
        self._began = self._is_set_up = False
        try:
            await super().run(emit, send_event)
        except BaseException as error:
            failure = await self._clean_up()
            if failure and isinstance(error, BlockedError) and self._is_set_up:
                raise failure from None
            if failure:
                log.warning("%s", failure)
            raise
        failure = await self._clean_up()
        if failure:
            raise failure

    async def teardown(self) -> None:
        if self._cleaning:
            await asyncio.wait([self._cleaning])

    async def reply(self, turn: Turn) -> Answer:
        spec, steps = self._spec, self._steps
        steps.values |= self._values_of(turn)
        steps.sent |= texts_in(turn.messages)  # which a service with a memory may send back
        if not self._began:
            self._began = True
            for request in spec.setup:
                await steps.perform(request)
                charge(_ONE_CALL)
            self._is_set_up = True
        if spec.poll:
            answer = await self._await_job(spec.poll, turn)
        else:
            answer = await steps.send(spec, lambda response: self._read_reply(response, turn))
        charge(_ONE_CALL)
        return answer

    def _values_of(self, turn: Turn) -> Json:
        values: Json = jsonable(turn.values())
        if self._gives_session_ids:
            del values["session"]
        if self._spec.protocol == "vercel-ai":
            values["messages"] = _ui_messages(turn)
            values["history"] = values["messages"][:-1]
        return values

    async def _read_reply(self, response: aiohttp.ClientResponse, turn: Turn) -> Answer:
        spec, steps = self._spec, self._steps
        content_type = content_type_of(response)
        if response.status == 202 and content_type not in STREAMS:
            receipt = await steps.client.excerpt(response)
            raise lacking("reply: HTTP 202 only accepts a job. Fetch its result with poll", receipt)
        reader = Reader(spec, content_type)
        first: list[Event] = []
        broken = None
        try:
            async with aclosing(steps.client.events(response)) as events:
                async for event in events:
                    first = first or [event]
                    steps.save_from(event, spec)
                    reader.feed(event)
                    if reader.done:
                        break
        except EndpointError as error:
            broken = error
        answer = self._answer(reader, turn, broken)
        try:
            steps.finish_saving(response, spec, first)
        except EndpointError:
            self.show_partial_reply(answer.text)
            raise
        return answer

    async def _await_job(self, poll: Poll, turn: Turn) -> Answer:
        spec, steps = self._spec, self._steps
        reader = Reader(spec, "application/json")
        earlier = {event.text: event for event in await steps.perform(spec)}
        deadline = time.monotonic() + poll.timeout_s
        broken = None
        try:
            while True:
                last = await steps.send(poll, lambda response: self._read_poll(response, poll))
                if last.search(poll.until):
                    reader.feed(last)
                    break
                earlier[last.text] = last
                if time.monotonic() + poll.every_s > deadline:
                    waited = f"{poll.until} after {poll.timeout_s:g} s of polling"
                    raise lacking(waited, last.text)
                await asyncio.sleep(poll.every_s)
        except EndpointError as error:
            broken = error
        for event in earlier.values():
            reader.add_beside(event)
        return self._answer(reader, turn, broken)

    async def _read_poll(self, response: aiohttp.ClientResponse, poll: Poll) -> Event:
        steps = self._steps
        events = await steps.all_events(response, needed=True)
        last = events[-1] if events else Event("")
        raise_if_failed(last, self._spec.error)
        steps.save_from(last, poll)
        if last.search(poll.until):
            steps.finish_saving(response, poll, events)
        return last

    def _answer(self, reader: Reader, turn: Turn, broken: EndpointError | None) -> Answer:
        return self.answer_from(
            reader.finish(self._steps.sent, broken),
            turn,
            judge_reasoning=self._spec.judge_reasoning,
            limit_is_set=self._limit_is_set,
        )

    async def _clean_up(self) -> EndpointError | None:
        """In a task of its own, which outlives a cancelled run until `teardown` has waited."""
        if not self._began or not self._spec.teardown:
            return None
        self._cleaning = asyncio.create_task(self._send_teardown(self._steps))
        return await asyncio.shield(self._cleaning)

    async def _send_teardown(self, steps: Steps) -> EndpointError | None:
        failure = None
        for request in self._spec.teardown:
            needed = request.own_placeholders() - {"uuid"}
            if any(steps.values[name] is None for name in needed):
                continue  # what it would delete was never made
            try:
                await steps.perform(request)
            except EndpointError as error:
                problem = f"teardown failed, so this run may reach into the next: {error}"
                failure = failure or UnusableEndpointError(problem)
        return failure


def _ui_messages(turn: Turn) -> list[Json]:
    """The messages as the AI SDK's `useChat` sends them. `content` is for its version 4."""
    return [
        {
            "id": f"{turn.session}-{number}",
            **message,
            "parts": [{"type": "text", "text": message["content"]}],
        }
        for number, message in enumerate(turn.messages)
    ]
