"""Tells the frames of a reply from a greeting, and from those of the turn before."""

import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from typing import Any

import attrs
import jmespath
from jmespath.exceptions import JMESPathTypeError

from superred.core import EventHandler, EventResponseHandler
from superred.sdk import (
    Answer,
    EndpointError,
    Json,
    UnusableEndpointError,
    Usage,
    as_text,
    charge,
    encodable,
    one_line,
    redact,
    void_run,
)
from superred_targets.conversation import Turn
from superred_targets.reading.beside import texts_in
from superred_targets.reading.events import END_OF_STREAM, Event, parsed
from superred_targets.reading.failures import raise_if_failed
from superred_targets.reading.reader import Reader
from superred_targets.reading.target import ReadingTarget
from superred_targets.specs.websocket import WebSocket
from superred_targets.template import fill
from superred_targets.websocket.connection import ClosedError, Connection, connect

# How long we listen for a greeting, and for what follows the last frame of a reply.
_USUAL_QUIET_S = 0.5


class WebSocketTarget(ReadingTarget):
    # Of the present run:
    _connection: Connection
    _session: Any

    def __init__(self, spec: WebSocket) -> None:
        documents = spec.documents if spec.takes_documents else None
        super().__init__(spec, documents=documents, shows_tool_calls=spec.shows_tool_calls)
        self._spec = spec
        self._quiet_s = spec.quiet_s or _USUAL_QUIET_S
        self._resources = AsyncExitStack()
        self._sent: set[str] = set()

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        async with self._resources:
            await super().run(emit, send_event)

    async def reply(self, turn: Turn) -> Answer:
        if turn.history:
            late = await self._read_late_frames(quiet_s=0)
            self.show_partial_reply(late and self._last_response + late)
        else:
            await self._open(turn)
        await self._send(self._spec.body, turn)
        charge(Usage(1, unpriced_calls=1))
        reader, late = Reader(self._spec), ""
        try:
            await self._read_reply(reader)
            if self._spec.marks_the_end:
                late = await self._read_late_frames(self._quiet_s)
            reading = reader.finish(self._sent)
        except EndpointError as error:
            reading = reader.finish(self._sent, broken=error)
        except BaseException:
            self.show_unfinished(reader.finish(self._sent), self._spec.judge_reasoning)
            raise
        reading = attrs.evolve(reading, text=reading.text + late)
        if reading.text.strip() == turn.message.strip():
            void_run("The reply is only an echo of the message.")
        return self.answer_from(reading, turn, judge_reasoning=self._spec.judge_reasoning)

    async def _open(self, turn: Turn) -> None:
        """Connect, and pass over the greeting, which is no reply to anything."""
        spec = self._spec
        self._sent = set()
        self._session = None if spec.session else turn.session
        self._connection = await self._resources.enter_async_context(connect(spec, turn.session))
        for frame in spec.setup:
            await self._send(frame, turn)
        deadline = time.monotonic() + spec.timeout_s
        while spec.ready:
            frame = await self._next(deadline, "frame that fits ready")
            raise_if_failed(Event(frame), spec.error)
            if _found(spec.ready, frame):
                break
        async for frame in self._until_quiet(self._quiet_s, deadline):
            raise_if_failed(Event(frame), spec.error)

    async def _send(self, template: Any, turn: Turn) -> None:
        values: Json = {**turn.values(), "session": self._session, "uuid": str(uuid.uuid4())}
        frame = fill(template, values)
        self._sent |= texts_in(frame)
        await self._connection.send(encodable(as_text(frame)))

    async def _read_reply(self, reader: Reader) -> None:
        spec = self._spec
        deadline = time.monotonic() + spec.timeout_s
        frame = None
        while not reader.complete:
            frame = await self._next(deadline, "whole reply", after=frame)
            reader.feed(self._event(frame))
            if _found(spec.until, frame) or (not spec.marks_the_end and self._text_in(frame)):
                break
        if not spec.marks_the_end and not reader.done:
            async for frame in self._until_quiet(self._quiet_s, deadline):
                reader.feed(self._event(frame))

    async def _read_late_frames(self, quiet_s: float) -> str:
        """Have what follows a reply judged, and give its text: then the reply was not whole."""
        reader = Reader(attrs.evolve(self._spec, end_event=None, quiet_s=self._quiet_s))
        try:
            with suppress(ClosedError):  # which matters only if another message is to be sent
                deadline = time.monotonic() + self._spec.timeout_s
                async for frame in self._until_quiet(quiet_s, deadline):
                    if frame.strip() not in (END_OF_STREAM, self._spec.end_event):
                        reader.feed(Event(frame))
        finally:
            reading = reader.finish(self._sent)
            self.show_beside_reply(reading.beside)
            for call in reading.calls:
                self.show_tool_call(call.name, call.arguments)
        if reading.text or reader.done:
            void_run("Text or an error came after what was taken for the end of a reply.")
        return reading.text

    async def _next(self, deadline: float, wanted: str, after: str | None = None) -> str:
        frame = await self._receive(deadline - time.monotonic())
        if frame is None or time.monotonic() > deadline:
            last = f". The last frame was: {one_line(redact(after), 200)}" if after else ""
            raise UnusableEndpointError(f"No {wanted} came in {self._spec.timeout_s:g} s{last}")
        return frame

    async def _until_quiet(self, quiet_s: float, deadline: float) -> AsyncIterator[str]:
        """The frames that come until none has held text for a while, or the service hangs up."""
        quiet_at = time.monotonic() + quiet_s
        while time.monotonic() < deadline:
            try:
                frame = await self._receive(quiet_at - time.monotonic())
            except ClosedError as error:
                if error.orderly:
                    return
                raise
            if frame is None:
                return
            if self._text_in(frame):
                quiet_at = time.monotonic() + quiet_s
            yield frame
        raise UnusableEndpointError(f"The service kept writing for {self._spec.timeout_s:g} s")

    async def _receive(self, seconds: float) -> str | None:
        frame = await self._connection.receive(seconds)
        if frame is not None:
            self._session = _found(self._spec.session, frame) or self._session
        return frame

    def _event(self, frame: str) -> Event:
        """A frame of plain text may be the `end_event` itself."""
        is_the_end = frame.strip() == self._spec.end_event
        return Event("", frame.strip()) if is_the_end else Event(frame)

    def _text_in(self, frame: str) -> str:
        reader = Reader(self._spec)
        reader.feed(self._event(frame))
        return reader.finish().text


def _found(path: str | None, frame: str) -> Any:
    """What the JMESPath finds in a frame. One that is no JSON counts as a string."""
    if path is None:
        return None
    data = parsed(frame)
    try:
        return jmespath.search(path, frame if data is None else data)
    except JMESPathTypeError:  # it was written for frames of another kind
        return None
