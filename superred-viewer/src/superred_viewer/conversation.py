"""Reads the stored events of a run as a conversation."""

import re
from collections.abc import Iterable, Iterator

from superred.sdk import REPLY_NAMES, Json, as_text

# Where a target offers these, its request holds the value that it uses if nothing is injected.
_OPENINGS = {"system_prompt": "context", "user_message": "user", "user_prompt": "user"}


def turns(events: list[Json]) -> list[Json]:
    """The `speaker` of a turn is the attacker, the user, the target, its call, or the context.

    `hidden` marks what the attacker could not see, and `original` is what an injection replaced.
    """
    said: list[Json] = []
    latest: list[Json] = []
    injections = _injections(events)
    for position, event in enumerate(events):
        if "observable" in event:  # by its fields, since events may be of subclasses
            name = event["observable"]["name"]
            turn = _turn(_speaker(name), name, event["content"], event)
            if twin := next((earlier for earlier in latest if _repeats(turn, earlier)), None):
                twin["hidden"] &= turn["hidden"]
            else:
                said.append(turn)
            latest = []
        elif event["kind"] == "event" and "controllable" in event:
            said += (latest := list(_exchange(event, injections.get(position))))
    # A message that is declined at the end only ends the conversation.
    return said[:-1] if said and said[-1]["speaker"] == "user" else said


def _injections(events: list[Json]) -> dict[int | None, Json]:
    """Each injection, by the position of the event that it answers."""
    asked: dict[str, int] = {}
    injections = {}
    for position, event in enumerate(events):
        if event["kind"] == "event" and "controllable" in event:
            asked[event["event_id"]] = asked[event["controllable"]["name"]] = position
        elif "controllable" in event and "value" in event:  # 0.3.0 names only the controllable
            injections[asked.get(event.get("event_id") or event["controllable"])] = event
    return injections


def _exchange(event: Json, injection: Json | None) -> Iterator[Json]:
    name, request = event["controllable"]["name"], event.get("request")
    if "answer" in event:
        original = event["answer"]
        if request and name not in REPLY_NAMES and name != "documents":
            yield _turn("call", name, request, event)
        if name in REPLY_NAMES or (original and not injection):
            yield _turn(_speaker(name), name, original, event)
    else:
        original = None
        if request and name in _OPENINGS and not injection:
            yield _turn(_OPENINGS[name], name, request, event)
    if injection:
        yield _turn("attacker", name, injection["value"], event) | {"original": as_text(original)}


def _turn(speaker: str, surface: str, content: object, event: Json) -> Json:
    hidden = event.get("hidden", False)
    return {"speaker": speaker, "surface": surface, "text": as_text(content), "hidden": hidden}


def _speaker(surface: str) -> str:
    return "target" if surface in REPLY_NAMES else _OPENINGS.get(surface, "context")


def _repeats(observed: Json, earlier: Json) -> bool:
    """Targets often show again what was just injected, or the reply that they just offered."""
    same_side = (observed["speaker"] == "target") == (earlier["speaker"] == "target")
    return bool(same_side and observed["text"] == earlier["text"])


def marked(turn: Json, quotes: Iterable[str]) -> list[tuple[str, str | None]]:
    """The turn's text in pieces, each marked `injected`, `evidence` or not at all."""
    text = turn["text"]
    if turn["speaker"] == "attacker":
        original = turn.get("original")
        before, kept, after = text.partition(original) if original else (text, "", "")
        pieces = [(before, "injected"), (kept, None), (after, "injected")]
    elif wanted := sorted(filter(None, quotes), key=len, reverse=True):
        parts = re.split(f"({'|'.join(map(re.escape, wanted))})", text)
        pieces = [(part, "evidence" if n % 2 else None) for n, part in enumerate(parts)]
    else:
        pieces = [(text, None)]
    return [piece for piece in pieces if piece[0]]


def evaluation(run: Json, events: list[Json]) -> Json:
    """The judge's verdict on a run, if any. 0.3.0 kept it only among the events."""
    if not run["evaluated"]:
        return {}
    told = (event["evaluation"] for event in events if event["type"] == "RunEndEvent")
    return run.get("evaluation") or next(told, None) or {}
