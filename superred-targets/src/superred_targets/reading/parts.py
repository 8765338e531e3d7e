"""The parts of a reply, as they add up over a stream."""

from typing import Any

import attrs

from superred.sdk import Json
from superred_targets.reading.events import parsed

_NAME_KEYS = ("name", "toolName", "tool")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_ID_KEYS = ("id", "toolCallId")
_MOST_PIECES_CHECKED = 1000
_BOOKKEEPING = ("index", "type", "function", *_NAME_KEYS, *_ID_KEYS)


@attrs.define
class Call:
    """A tool call. Its arguments come as data, or as pieces of JSON text."""

    name: str = ""
    given: Any = None
    pieces: list[str] = attrs.Factory(list)

    @property
    def arguments(self) -> Json:
        arguments = self.given
        if not arguments:
            arguments = "".join(self.pieces).strip() or {}
        if isinstance(arguments, str) and isinstance(parsed(arguments), dict):
            arguments = parsed(arguments)
        return arguments if isinstance(arguments, dict) else {"unparsed": arguments}

    def is_followed_by(self, name: object, arguments: Any) -> bool:
        """Whether these begin another call. Some servers give all calls one index or id."""
        if not name or not self.name:
            return False
        if name != self.name:
            return True
        if self.given:
            return bool(arguments and arguments != self.given)
        return len(self.pieces) < _MOST_PIECES_CHECKED and parsed("".join(self.pieces)) is not None


@attrs.define
class Parts:
    """`repeats` holds what the protocol sends again in full after it has streamed it."""

    text: list[str] = attrs.Factory(list)
    repeats: list[str] = attrs.Factory(list)
    reasoning: list[str] = attrs.Factory(list)
    calls: list[Call] = attrs.Factory(list)
    finish_reason: str = ""
    failure: Any = None
    complete: bool = False
    _open_calls: dict[str, Call] = attrs.Factory(dict)
    _new_paragraph: bool = False

    def say(self, text: str) -> None:
        if not text:
            return
        if self._new_paragraph and self.text:
            self.text.append("\n\n")
        self._new_paragraph = False
        self.text.append(text)

    def end_paragraph(self) -> None:
        self._new_paragraph = True

    def call(self, key: object, *, new: bool = False) -> Call:
        """The call that the stream knows by `key`. Without a key, each one is new."""
        if new or key is None or str(key) not in self._open_calls:
            self.calls.append(Call())
            self._open_calls[str(key)] = self.calls[-1]
            self.end_paragraph()
        return self._open_calls[str(key)]

    def add_call(self, entry: Json) -> None:
        """A whole call in any usual shape, or one of the pieces in which OpenAI streams it."""
        fields = part(entry, "function") or part(entry, "custom") or entry
        name, arguments = _first(fields, _NAME_KEYS), _first(fields, _ARGUMENT_KEYS)
        if arguments is None and fields is entry:
            arguments = {key: entry[key] for key in entry if key not in _BOOKKEEPING}
        key = _first(entry, ("index", *_ID_KEYS))
        known = self._open_calls.get(str(key))
        call = self.call(key, new=bool(known and known.is_followed_by(name, arguments)))
        call.name = str(name or call.name)
        if isinstance(arguments, str):
            call.pieces.append(arguments)
        elif arguments:
            call.given = arguments


def _first(fields: Json, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if fields.get(key) is not None:
            return fields[key]
    return None


def part(data: Json, key: str) -> Json:
    """The object at `key`, or an empty one."""
    value = data.get(key)
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Json]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def take(data: Json, key: str) -> str:
    """Remove the text at `key`, and give it. Anything else stays, to be judged beside the reply."""
    return str(data.pop(key)) if isinstance(data.get(key), str) else ""


def forget(data: Json, *keys: str) -> None:
    for key in keys:
        data.pop(key, None)
