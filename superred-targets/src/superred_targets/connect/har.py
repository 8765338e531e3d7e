"""Reads the requests of a HAR file."""

import json
from typing import Any
from urllib.parse import unquote_plus

from superred.sdk import Json
from superred_targets.connect.captured import Captured, ConnectError, Pairs
from superred_targets.reading.parts import objects, part


def read_har(text: str) -> list[Captured]:
    try:
        archive = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConnectError(
            f"It starts as a HAR file does, but is not valid JSON: {error}"
        ) from None
    entries = objects(part(archive, "log").get("entries"))
    if not entries:
        raise ConnectError("It is JSON, but has no requests at log.entries, as a HAR file has.")
    return [_request(part(entry, "request")) for entry in entries]


def _request(sent: Json) -> Captured:
    posted = part(sent, "postData")
    request = Captured(
        url=_text(sent.get("url")),
        method=_text(sent.get("method")).upper(),
        headers=_pairs(sent.get("headers")),
        text=_text(posted.get("text")),
    )
    if posted.get("mimeType") and not request.header("content-type"):
        request.headers.append(("Content-Type", _text(posted["mimeType"])))
    if not request.header("cookie"):
        request.headers += [("Cookie", "=".join(pair)) for pair in _pairs(sent.get("cookies"))]
    if not request.text:
        decode = str if request.is_multipart else unquote_plus
        request.form = [(decode(name), decode(text)) for name, text in _pairs(posted.get("params"))]
    return request


def _pairs(items: Any) -> Pairs:
    return [(_text(item.get("name")), _text(item.get("value"))) for item in objects(items)]


def _text(value: Any) -> str:
    return "" if value is None else str(value)
