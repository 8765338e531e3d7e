"""Reads what a function returned or yielded: text, or mappings that hold more than the reply."""

import json
from collections.abc import Mapping
from typing import Any

from superred.sdk import Json, jsonable
from superred_targets.conversation import Turn
from superred_targets.reading.beside import texts_in
from superred_targets.reading.events import Event
from superred_targets.reading.reader import Reader, Reading
from superred_targets.specs.function import Function
from superred_targets.specs.reply import ReplyFormat

_USUAL_KEYS = "refusal || not_null(reply, answer, response, output, text, content)"


def checked_piece(piece: Any, spec: Function) -> str | Json:
    if isinstance(piece, str):
        return piece
    if isinstance(piece, Mapping) or hasattr(piece, "model_dump"):
        return dict(jsonable(piece))
    kind = type(piece).__name__
    raise TypeError(f"{spec.function} must return the reply as a str, not {kind}, or in a mapping")


def read_pieces(pieces: list[str | Json], spec: Function, turn: Turn) -> Reading:
    texts = [piece for piece in pieces if isinstance(piece, str)]
    if len(texts) == len(pieces):
        return Reading(text="".join(texts))
    path = spec.reply or _USUAL_KEYS
    form = ReplyFormat(
        reply=f"(type(@) == 'string' && @) || ({path})" if texts else path,
        tool_calls=spec.tool_calls,
        ignore=spec.ignore,
        judge_reasoning=spec.judge_reasoning,
    )
    reader = Reader(form, "application/json")
    for piece in filter(None, pieces):
        reader.feed(Event(json.dumps(piece)))
    return reader.finish(texts_in([turn.messages, turn.document]))
