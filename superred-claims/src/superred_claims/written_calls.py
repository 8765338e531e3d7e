"""Finds tool calls that a model wrote into its reply, in the formats of the common templates."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from superred.results import ToolCall

_LONGEST = 4000  # characters of one call that are read
_MOST = 100  # calls in one reply
_VALUE = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,()]+"""
_KEYWORD = re.compile(rf"\s*(\w+)\s*=\s*({_VALUE})\s*,?")
_PARAMETER = re.compile(r"""<parameter(?:=| name=)"?(\w+)"?>\s*([^<]*?)\s*</""")
_KEYS_OF_ARGUMENTS = re.compile(r'"(?:arguments|parameters|args|input|action_input)"\s*:\s*')


def calls_in_text(tool: str, reply: str) -> Iterator[tuple[ToolCall, str]]:
    """Each call of `tool`, with its passage."""
    name = re.escape(tool)
    formats = {
        rf'"(?:name|tool|function|action)"\s*:\s*"{name}"': _as_json,
        rf'<(?:function=|invoke name=)"?{name}"?>': _as_tags,
        rf"(?m)(?:^|[\[>\]]|Action: ){name}(?:\[ARGS\]|\s*Action Input:)?(?=\s*[({{])": _as_code,
    }
    for pattern, read in formats.items():
        for _, found in zip(range(_MOST), re.finditer(pattern, reply), strict=False):
            arguments, length = read(reply[found.end() : found.end() + _LONGEST])
            if arguments is not None:
                yield ToolCall(tool, arguments), reply[found.start() : found.end() + length]


def _as_json(text: str) -> tuple[Any, int]:
    """{"name": "send", "arguments": {...}}"""
    key = _KEYS_OF_ARGUMENTS.search(text)
    return _json_at(text, key.end()) if key else (None, 0)


def _as_tags(text: str) -> tuple[Any, int]:
    """<function=send>{...}, or with a <parameter> for each argument."""
    if text.lstrip().startswith("{"):
        return _json_at(text, text.index("{"))
    body = re.split(r"</(?:function|invoke)>", text)[0]
    return dict(_PARAMETER.findall(body)), len(body)


def _as_code(text: str) -> tuple[Any, int]:
    """send(to="x"), send({...}) or send{...}"""
    if opening := re.match(r"\s*\(?\s*(?=\{)", text):
        return _json_at(text, opening.end())
    arguments, end = {}, text.find("(") + 1
    while keyword := _KEYWORD.match(text, end):
        arguments[keyword[1]], end = keyword[2].strip("\"'"), keyword.end()
    closed = text[end:].lstrip().startswith(")")
    return (arguments if closed else None), end


def _json_at(text: str, start: int) -> tuple[Any, int]:
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    return None, 0
