"""The target `http`: setup, a request for each turn, polls and teardown."""

import asyncio
import logging
import re
import time
from collections.abc import Iterable

import aiohttp
import attrs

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
from superred_targets.http.steps import Received, Steps
from superred_targets.reading.beside import fields, texts_in
from superred_targets.reading.events import STREAMS, Event, lacking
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
            self._show_what_was_arriving()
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
        if _is_a_receipt(response):
            receipt = await self._steps.client.excerpt(response)
            raise lacking("reply: HTTP 202 only accepts a job. Fetch its result with poll", receipt)
        return self._answer(await self._steps.receive(response, self._spec), turn)

    async def _await_job(self, poll: Poll, turn: Turn) -> Answer:
        steps = self._steps
        earlier = dict.fromkeys(await steps.perform(self._spec))
        deadline = time.monotonic() + poll.timeout_s

        async def read(response: aiohttp.ClientResponse) -> Answer | None:
            received = await steps.receive(response, poll)
            if poll.until:
                done = any(event.search(poll.until) for event in received.events)
            else:
                done = not _is_a_receipt(response) and response.status != 204
            if done or received.broken or received.reader.reported_failure:
                return self._answer(received, turn)
            earlier.update(dict.fromkeys(received.events))
            if time.monotonic() + poll.every_s > deadline:
                wanted = f"{poll.until or 'reply'} after {poll.timeout_s:g} s of polling"
                raise lacking(wanted, received.excerpt)
            return None

        try:
            answer = await steps.send(poll, read)
            while answer is None:
                await asyncio.sleep(poll.every_s)
                answer = await steps.send(poll, read)
        except EndpointError:
            self._show_beside(earlier, "")
            raise
        self._show_beside(earlier, answer.text)
        return answer

    def _show_beside(self, events: Iterable[Event], reply: str) -> None:
        reader = Reader(self._spec)
        for event in events:
            reader.add_beside(event)
        self.show_beside_reply(reader.finish([*self._steps.sent, reply]).beside)

    def _show_what_was_arriving(self) -> None:
        """A run that is cancelled, as by `run_timeout_s`, may be in the midst of a stream."""
        received = self._steps.unfinished
        if received:
            reading = received.reader.finish(self._steps.sent)
            self.show_unfinished(reading, self._spec.judge_reasoning)

    def _answer(self, received: Received, turn: Turn) -> Answer:
        reading = received.reader.finish(self._steps.sent, received.broken)
        return self.answer_from(
            attrs.evolve(reading, failure=reading.failure or received.unsaved),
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


def _is_a_receipt(response: aiohttp.ClientResponse) -> bool:
    return response.status == 202 and content_type_of(response) not in STREAMS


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
