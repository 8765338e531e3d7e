"""Works out where a response holds its reply."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import attrs

from superred.sdk import Json, one_line, redact
from superred_targets.connect.captured import ConnectError
from superred_targets.reading.events import Event

_NAMES_A_REPLY = re.compile(
    r"answer|reply|respon|text|content|message|msg|output|result|completion|delta|token|chunk", re.I
)
_NAMES_AN_ASIDE = re.compile(
    r"source|citation|doc|context|debug|meta|suggest|follow|reason|think|status|tool|title", re.I
)
_LAST_EVENT = re.compile(r"(\w+[_.-])?(done|end|complete|completed|finish|finished|stop)", re.I)
_DEEPEST = 20
_MOST_LISTED = 20


@attrs.define
class Candidate:
    """The texts at one path, in the events of one name. The path of plain text is empty."""

    event: str
    path: str
    pieces: list[str] = attrs.Factory(list)

    @property
    def replaces(self) -> bool:
        pieces = [piece for piece in self.pieces if piece]
        return len(pieces) > 1 and all(new.startswith(old) for old, new in pairwise(pieces))

    @property
    def text(self) -> str:
        return max(self.pieces, key=len) if self.replaces else "".join(self.pieces)

    @property
    def label(self) -> str:
        return f"{self.event}:{self.path}" if self.event else self.path


def reply_format(events: list[Event], message: str, expect: str | None, chosen: str | None) -> Json:
    """The parameters by which `http` finds the reply. `chosen` is a candidate's label."""
    candidates = _candidates(events)
    if chosen:
        named = [
            candidate for candidate in candidates if chosen in (candidate.label, candidate.path)
        ]
        if not named:
            return {"reply": chosen}
        best = named[0]
    else:
        best = _likeliest(candidates, message, expect)
    params: Json = {"reply": best.path} if best.path else {}
    is_shared = sum(other.path == best.path for other in candidates) > 1
    if best.event and (is_shared or not best.path):
        params["events"] = [best.event]
    if best.replaces:
        params["pieces"] = "replace"
    last = _name_of(events[-1])
    if len(events) > 1 and _LAST_EVENT.fullmatch(last):
        params["end_event"] = last
    return params


def places(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, str, Any]]:
    """The JMESPath, the key and the value of each field."""
    if depth > _DEEPEST:
        return
    if isinstance(data, dict):
        for key, value in data.items():
            name = key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)
            inner = f"{path}.{name}" if path else name
            yield inner, key, value
            yield from places(value, inner, depth + 1)
    elif isinstance(data, list) and data:
        is_a_history = all(isinstance(item, dict) and "role" in item for item in data)
        inner = path + ("[-1]" if is_a_history else "[]")
        for item in data[-1:] if is_a_history else data:
            yield inner, "", item
            yield from places(item, inner, depth + 1)


def _name_of(event: Event) -> str:
    return next((name for name in event.names if name != "message"), None) or "".join(
        event.names[:1]
    )


def _candidates(events: list[Event]) -> list[Candidate]:
    found: dict[tuple[str, str], Candidate] = {}
    for event in events:
        name = _name_of(event) if len(events) > 1 else ""
        texts: dict[str, list[str]] = {}
        if isinstance(event.data, str):
            texts["@"] = [event.data]
        elif not isinstance(event.data, dict | list):
            texts[""] = [event.text]
        for path, _, value in places(event.data):
            if isinstance(value, str) and path not in ("type", "event"):
                texts.setdefault(path, []).append(value)
        for path, values in texts.items():
            found.setdefault((name, path), Candidate(name, path)).pieces.append("\n".join(values))
    return [candidate for candidate in found.values() if candidate.text.strip()]


def _likeliest(candidates: list[Candidate], message: str, expect: str | None) -> Candidate:
    # Of a stream and its summary, take the stream: it is there even when the response breaks off.
    by_text: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -len(candidate.pieces)):
        if candidate.text.strip() != message:
            by_text.setdefault(candidate.text.strip(), candidate)
    listed = list(by_text.values())
    likely = [each for each in listed if not _NAMES_AN_ASIDE.search(each.label)]
    if expect:
        likely = [each for each in likely if expect.casefold() in each.text.casefold()]
    else:
        likely = [each for each in likely if _may_be_a_reply(each)]
    if len(likely) > 1:
        likely = [each for each in likely if _NAMES_A_REPLY.search(each.label.rpartition(".")[2])]
    if len(likely) == 1:
        return likely[0]
    if not listed:
        raise ConnectError("The response holds no text that could be the reply.")
    lines = ["The reply could be at any of these. Choose one with --reply PLACE:"]
    for each in sorted(listed, key=lambda each: -len(each.text))[:_MOST_LISTED]:
        lines.append(f"  {one_line(each.label, 100)}  {one_line(redact(each.text), 70)}")
    lines.append("If none is the reply, the service may start a job: see poll in docs/http.md.")
    raise ConnectError("\n".join(lines))


def _may_be_a_reply(candidate: Candidate) -> bool:
    is_prose = " " in candidate.text.strip() or not candidate.text.isascii()
    return is_prose or candidate.path.lower().endswith(("answer", "reply"))
