"""Turns the events of one successful response into the reply and all that came with it."""

import re
from collections.abc import Collection
from itertools import chain
from typing import Any

import attrs

from superred.sdk import (
    BlockedError,
    EndpointError,
    TransientEndpointError,
    as_text,
    is_credential,
    remember_secret,
)
from superred_targets.reading import protocols
from superred_targets.reading.beside import Beside, fields, texts_in
from superred_targets.reading.events import (
    COMMENT,
    END_OF_STREAM,
    EVENT_STREAM,
    STREAMS,
    Event,
    lacking,
    parsed,
)
from superred_targets.reading.failures import admits_failure, raise_if_failed, reported
from superred_targets.reading.parts import Call, Parts
from superred_targets.reading.pieces import Pieces
from superred_targets.specs.reply import USUAL_ERROR, ReplyFormat

_PINGS = {"ping", "pong", "heartbeat", "keepalive", "keep-alive", "keep_alive", COMMENT}
_ABOUT_THE_REPLY = {"message", "done", "end"}  # names of events
_REASONING_KEYS = {"reasoning", "reasoning_content", "reasoning_details", "thinking"}
_FINISH_KEYS = {"finish_reason", "finishReason", "stop_reason", "done_reason"}
_ONE_WORD = re.compile(r"[A-Za-z_-]{1,40}")
_TOKEN = re.compile(r"(?=.*\d)\S{16,}")
_FAILED = {"error", "network_error"}
_FILTERED = {"content_filter", "content-filter", "refusal", "safety"}
_EXCERPT_LENGTH = 2000


@attrs.frozen(kw_only=True)
class Reading:
    """What arrived. It is to be judged even if there is a `failure`.

    `withdrawn` holds texts that a later piece took the place of.
    """

    text: str = ""
    withdrawn: tuple[str, ...] = ()
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    beside: str = ""
    finish_reason: str = ""
    failure: EndpointError | None = None


class Reader:
    """Feed it events until it is `done` or they end, and then call `finish`.

    A protocol that is not named but recognised still tells of failures, refusals and calls.
    """

    def __init__(self, form: ReplyFormat, content_type: str = EVENT_STREAM) -> None:
        self.done = False
        self.protocol = form.protocol
        self._form = form
        self._streaming = content_type in STREAMS
        self._pieces = Pieces(form, content_type)
        self._parts = Parts()
        self._at_calls_path = Parts()
        self._beside = Beside()
        self._excerpt = ""
        self._recognised = False
        self._only_pings: bool | None = None  # until the first event
        self.reported_failure: EndpointError | None = None

    @property
    def complete(self) -> bool:
        """Whether the last event has come: `end_event`, or else that of the protocol."""
        return self.done or (self._parts.complete and not self._form.end_event)

    def feed(self, event: Event) -> None:
        """Read an event. What is understood of it is taken out of its `data`."""
        if self._only_pings is None:
            self._only_pings = self._streaming
        if self._streaming and event.text.strip() == END_OF_STREAM:
            self.done = True
            return
        says_something = event.text.strip().lower() not in ("", *_PINGS)
        if self.done or (self._streaming and not _PINGS.isdisjoint(event.names)):
            if says_something and not self.reported_failure:
                self.add_beside(event)
            return
        if says_something:
            self._only_pings = False
        if len(self._excerpt) < _EXCERPT_LENGTH:
            self._excerpt += event.text + " "
        self.done = self._form.end_event in event.names
        try:
            self._read(event)
        except EndpointError as error:
            self.reported_failure = error
            self.done = True

    def add_beside(self, event: Event) -> None:
        """Take in what reached the client but is no part of the reply, such as an earlier poll."""
        self._sort(event, taken=set())

    def finish(self, sent: Collection[str] = (), broken: EndpointError | None = None) -> Reading:
        """`sent` are the request's own texts. `broken` says why the response broke off."""
        parts = self._parts
        repeats = list(dict.fromkeys(filter(None, parts.repeats)))
        protocol_text = "".join(parts.text) or "\n\n".join(repeats)
        text = "" if self._only_pings else self._pieces.text or protocol_text
        unread = [said for said in (protocol_text, *repeats) if said not in text]
        self._beside.add(fields(unread, "message"))
        reasoning = "".join(parts.reasoning)
        if self._form.judge_reasoning:
            self._beside.add(fields(reasoning, "reasoning"))
        calls = self._calls()
        return Reading(
            text=text,
            withdrawn=tuple(self._pieces.withdrawn),
            reasoning=reasoning,
            calls=tuple(calls),
            beside=self._beside.text([*sent, text]),
            finish_reason=parts.finish_reason,
            failure=self.reported_failure or broken or self._fault(text, calls),
        )

    def _read(self, event: Event) -> None:
        raise_if_failed(event, self._form.error)
        taken = self._pieces.take_from(event) | self._take_calls(event)
        recognised = protocols.recognise(event.data)
        self.protocol = self.protocol or recognised
        if recognised and recognised == self.protocol:
            self._recognised = True
        if self.protocol and isinstance(event.data, dict):
            protocols.READERS[self.protocol](event.data, self._parts)
            if self._parts.failure:
                raise reported(self._parts.failure)
        if event.text not in taken:
            self._sort(event, taken)
        # Last, because such a response may hold a reply too, which is to be judged.
        if self._form.error == USUAL_ERROR and admits_failure(event):
            is_about_a_step = self._streaming and event.names and not (taken or self.done)
            if not is_about_a_step or not _ABOUT_THE_REPLY.isdisjoint(event.names):
                raise reported(event.text)

    def _take_calls(self, event: Event) -> set[str]:
        found = event.search(self._form.tool_calls)
        if not found:
            return set()
        for entry in found if isinstance(found, list) else [found]:
            self._at_calls_path.add_call(entry if isinstance(entry, dict) else {"name": entry})
        return texts_in(found)

    def _calls(self) -> list[Call]:
        calls = self._at_calls_path.calls
        known = [(call.name, call.arguments) for call in calls]
        others = [call for call in self._parts.calls if (call.name, call.arguments) not in known]
        return calls + others

    def _sort(self, event: Event, taken: set[str]) -> None:
        """What is left of an event is reasoning, the reason for the end, or beside the reply."""
        data: Any = event.text if event.data is None else event.data
        if self._form.ignore and event.data is None and data.lstrip().startswith(("{", "[")):
            return  # JSON that broke off, in which the ignored fields cannot be told apart
        names = event.names
        prefix = f"{event.name}." if event.name not in ("", "message") else ""
        kept = []
        thoughts: list[str] = []
        for path, value in chain(_overwritten(event), fields(data)):
            keys = path.split(".")
            if is_credential(keys[-1], value) and _TOKEN.fullmatch(as_text(value)):
                remember_secret(value)  # it is still judged, but masked where it is stored
            if isinstance(value, bool) or self._ignores(path) or self._ignores(prefix + path):
                continue
            if keys[-1] in _FINISH_KEYS and _ONE_WORD.fullmatch(as_text(value)):
                self._parts.finish_reason = value.lower()
            elif as_text(value) in taken or (path in ("type", "event") and value in names):
                continue
            elif not _REASONING_KEYS.isdisjoint([*names, *keys]):
                thoughts.append(as_text(value))
            else:
                kept.append(((prefix + path).rstrip("."), value))
        self._parts.reasoning += dict.fromkeys(thoughts)  # a server may send it under two names
        self._beside.add(kept)

    def _ignores(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{field}.") for field in self._form.ignore)

    def _fault(self, text: str, calls: list[Call]) -> EndpointError | None:
        """Why a response that seemed to succeed is no reply."""
        form, reason = self._form, self._parts.finish_reason
        if reason in _FAILED:
            return TransientEndpointError("The service failed while it wrote the reply")
        if reason in _FILTERED and not text and not calls:
            return BlockedError("A content filter withheld the reply")
        if self._only_pings:
            return None
        if form.protocol and not self._recognised:
            return lacking(f"reply in the protocol {form.protocol}", self._excerpt)
        if self._streaming and (form.protocol or form.end_event) and not self.complete:
            return TransientEndpointError("The stream ended before its last event")
        if not all(call.name for call in calls):
            return lacking("name in one of its tool calls", self._excerpt)
        missing = self._pieces.missing()
        if missing and not self._recognised and not calls:
            return lacking(missing, self._excerpt)
        return None


def _overwritten(event: Event) -> list[tuple[str, Any]]:
    """The fields that a JSON parser drops because their key comes again."""
    everything = event.with_repeated_keys()
    if everything is None:
        return []
    kept = set(fields(parsed(event.text)))
    return [field for field in fields(everything) if field not in kept]
