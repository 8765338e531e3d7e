"""The one YAML loader. It reads YAML 1.2 from the parser's events, so as to stop at a limit."""

import codecs
import logging
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import attrs
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.reader import ReaderError

from superred_experiments.nodes import (
    MAX_DEPTH,
    MAX_SIZE,
    NOT_UTF_8,
    TOO_DEEP,
    TOO_LARGE,
    Faults,
    Node,
)
from superred_experiments.pitfalls import ScalarCheck, check_commas

log = logging.getLogger("superred.experiments")

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 30_000
MAX_DATA_BYTES = 5 * 2**20
_MOVE_OUT = "Move long texts and goals to files of their own."
_TAG = "tag:yaml.org,2002:"
_NOT_TEXT = {_TAG + name for name in ("null", "bool", "int", "float")}
_FENCED = re.compile(rb"(\s*)```\w* *(\r?\n.*\n)```\s*", re.S)


def load_yaml(path: str | os.PathLike[str]) -> Any:
    """A YAML file of up to 5 MB as plain data, or a `FileError` with its faults and their lines.

    The rules and the limits on aliases are those of experiment files, but no reference is
    replaced. Keys and dates are text. Warnings go to the log.
    """
    faults = Faults(Path(path))
    content = _content(faults, MAX_DATA_BYTES, "Split it.")
    root = _Reader(content, faults, max_values=None).root()
    faults.check()
    for warning in faults.warnings:
        _warn_once(warning.text(faults.path))
    return root.plain()


@lru_cache
def _warn_once(text: str) -> None:
    """A file is read when it is checked, and again when it is used."""
    log.warning("%s", text)


def read_file(faults: Faults) -> Node:
    """The root of the experiment file at `faults.path`."""
    if not faults.path.exists():
        faults.stop(0, "cannot be read (no such file). `superred init` writes a starter file.")
    return read_yaml(_content(faults, MAX_FILE_BYTES, _MOVE_OUT), faults)


def read_yaml(content: bytes, faults: Faults) -> Node:
    return _Reader(content, faults, MAX_VALUES).root()


def _content(faults: Faults, limit: int, advice: str) -> bytes:
    """Without a Markdown fence that was copied with it. Lines keep their numbers."""
    try:
        with faults.path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        faults.stop(0, f"cannot be read ({error.strerror})")
    if len(content) > limit:
        faults.stop(0, f"is larger than {limit // 10**6} MB. {advice}")
    fenced = _FENCED.fullmatch(content.removeprefix(codecs.BOM_UTF8))
    return fenced[1] + fenced[2] if fenced else content


def _events(yaml: YAML, content: bytes, faults: Faults) -> Iterator[Any]:
    line = 1
    try:
        for event in yaml.parse(content):
            line = event.end_mark.line + 1
            yield event
    except MarkedYAMLError as error:
        faults.stop(error.problem_mark.line + 1, _syntax_fault(error, content))
    except ReaderError as error:
        if b"\0" in content:
            faults.stop(0, NOT_UTF_8)
        line = content.count(b"\n", 0, error.position) + 1
        faults.stop(line, f"is not plain UTF-8 text: {error.reason}")
    except (ValueError, OverflowError, AssertionError) as error:  # as for "\UFFFFFFFF" or %YAML 1.3
        faults.stop(line, f"invalid YAML from here on: {error}")


def _syntax_fault(error: MarkedYAMLError, content: bytes) -> str:
    """The parser's own message would quote the line, which may hold a key."""
    line = error.problem_mark.line
    message = f"invalid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != line:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    source = b"".join(content.splitlines()[line : line + 1])
    if b"\t" in source:
        message += ". Use spaces, not tabs."
    elif "\xa0".encode() in content and "mapping values" in error.problem:
        message += ". The file holds no-break spaces, which YAML does not take for spaces."
    elif b"${" in source and "flow" in (error.context or ""):
        message += '. Inside [...] and {...}, put a reference in quotes: "${name}".'
    elif "mapping values" in error.problem:
        message += ". Check the indentation, and put text that holds ': ' in quotes."
    return message


class _Reader:
    def __init__(self, content: bytes, faults: Faults, max_values: int | None) -> None:
        self._faults = faults
        self._max_values = max_values
        self._yaml = YAML(typ="safe", pure=True)
        self._events = _events(self._yaml, content, faults)
        self._anchors: dict[str, Node] = {}
        self._scalars = ScalarCheck(faults)
        self._aliased = 0
        self._values = 0

    def root(self) -> Node:
        root = Node(None, 1)
        for event in self._events:
            if not isinstance(event, events.NodeEvent):
                continue
            document = self._node(event, 1)
            if document.value is None:
                continue
            if root.value is None:
                root = document
            else:
                self._faults.add(document.line, "a file holds only one YAML document")
        return root

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if depth > MAX_DEPTH:
            self._faults.stop(line, TOO_DEEP)
        self._values += 1
        if self._max_values and self._values > self._max_values:
            self._faults.stop(line, f"there are more than {self._max_values:,} values. {_MOVE_OUT}")
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, line, depth)
        if event.tag not in (None, _TAG + "str"):
            self._faults.add(line, f"unknown tag {event.tag}. Put text in quotes.")
        if isinstance(event, events.ScalarEvent):
            node = Node(self._scalar(event), line, event.value, literal=event.tag is not None)
            self._scalars.check(event, is_text=isinstance(node.value, str))
        elif isinstance(event, events.SequenceStartEvent):
            node = Node(list(self._children(depth)), line)
        else:
            node = Node(self._mapping(self._children(depth)), line)
            if event.flow_style:
                check_commas(node, self._faults)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, events.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _alias(self, anchor: str, line: int, depth: int) -> Node:
        node = self._anchors.get(anchor)
        if node is None:
            self._faults.add(line, f"*{anchor} has no complete &{anchor} before it")
            return Node("", line, failed=True)
        self._aliased += node.size
        if self._aliased > MAX_SIZE:
            self._faults.stop(line, TOO_LARGE)
        if depth + node.depth > MAX_DEPTH:
            self._faults.stop(line, TOO_DEEP)
        return attrs.evolve(node, line=line)

    def _scalar(self, event: Any) -> Any:
        """A number, a truth value or None. Anything else, a date too, stays text."""
        tag = self._yaml.resolver.resolve(ScalarNode, event.value, event.implicit)
        if event.tag or str(tag) not in _NOT_TEXT:
            return event.value
        try:
            return self._yaml.constructor.construct_object(ScalarNode(tag, event.value))
        except ValueError:  # it only looks like a number, as 0x_ does
            return event.value

    def _mapping(self, children: Iterator[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        for key, value in zip(children, children, strict=True):
            if isinstance(key.value, dict | list):
                advice = "Put text that starts with { or [ in quotes."
                self._faults.add(key.line, f"a key must be text. {advice}")
            elif key.text in own:
                first = own[key.text].line
                self._faults.add(key.line, f"duplicate key {key.text!r} (first on line {first})")
            else:
                own[key.text] = attrs.evolve(value, line=key.line)
        for merged in own.pop("<<", Node([], 0)).listed():
            if isinstance(merged.value, dict):
                for name, inherited in merged.value.items():
                    own.setdefault(name, inherited)
            elif not merged.failed:
                self._faults.add(merged.line, "<< takes the alias of a mapping: *name")
        return own
