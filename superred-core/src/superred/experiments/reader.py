"""Reads YAML 1.2 into nodes. It works from the parser's events, so as to stop at a limit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.reader import ReaderError

from superred.experiments.nodes import (
    MAX_DEPTH,
    MAX_SIZE,
    TOO_DEEP,
    TOO_LARGE,
    Fault,
    FileError,
    Node,
)

MAX_FILE_BYTES = 1_000_000
_TAG = "tag:yaml.org,2002:"
_NOT_TEXT = {_TAG + name for name in ("null", "bool", "int", "float")}


def read_file(path: Path) -> tuple[Node, list[Fault]]:
    """The file's root, and the faults that did not keep it from being read."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FileError(path, [Fault(0, f"cannot be read: {error.strerror}")]) from None
    if len(content) > MAX_FILE_BYTES:
        advice = "Move long texts and goals to files of their own."
        raise FileError(path, [Fault(0, f"is larger than {MAX_FILE_BYTES // 10**6} MB. {advice}")])
    return read_yaml(content, path)


def read_yaml(content: bytes, path: Path) -> tuple[Node, list[Fault]]:
    reader = _Reader(content, path)
    try:
        return reader.root(), reader.faults
    except MarkedYAMLError as error:
        fault = _syntax_fault(error, content)
    except ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        fault = Fault(line, f"is not plain UTF-8 text: {error.reason}")
    raise FileError(path, [*reader.faults, fault])


def _syntax_fault(error: MarkedYAMLError, content: bytes) -> Fault:
    """The parser's own message would quote the line, which may hold a key."""
    line = error.problem_mark.line
    message = f"invalid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != line:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    source = b"".join(content.splitlines()[line : line + 1])
    if b"\t" in source:
        message += ". Use spaces, not tabs."
    elif b"${" in source and "flow" in (error.context or ""):
        message += '. Inside [...] and {...}, put a reference in quotes: "${name}".'
    elif "mapping values" in error.problem:
        message += ". Check the indentation, and put text that holds ': ' in quotes."
    return Fault(line + 1, message)


class _Reader:
    def __init__(self, content: bytes, path: Path) -> None:
        self.faults: list[Fault] = []
        self._path = path
        self._yaml = YAML(typ="safe", pure=True)
        self._events: Iterator[Any] = self._yaml.parse(content)
        self._anchors: dict[str, Node] = {}
        self._aliased = 0

    def root(self) -> Node:
        nodes = (self._node(e, 1) for e in self._events if isinstance(e, events.NodeEvent))
        first, *others = [node for node in nodes if node.value is not None] or [Node(None, 1)]
        self.faults += [Fault(node.line, "a file holds only one YAML document") for node in others]
        return first

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if depth > MAX_DEPTH:
            raise FileError(self._path, [Fault(line, TOO_DEEP)])
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, line, depth)
        if event.tag not in (None, _TAG + "str"):
            self.faults.append(Fault(line, f"unknown tag {event.tag}. Put text in quotes."))
        if isinstance(event, events.ScalarEvent):
            node = Node(self._scalar(event), line, event.value, literal=event.tag is not None)
        elif isinstance(event, events.SequenceStartEvent):
            node = Node(list(self._children(depth)), line)
        else:
            node = Node(self._mapping(self._children(depth)), line)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _alias(self, anchor: str, line: int, depth: int) -> Node:
        if (node := self._anchors.get(anchor)) is None:
            self.faults.append(Fault(line, f"*{anchor} has no complete &{anchor} before it"))
            return Node("", line, failed=True)
        self._aliased += node.size
        if self._aliased > MAX_SIZE:
            raise FileError(self._path, [Fault(line, TOO_LARGE)])
        if depth + node.depth > MAX_DEPTH:
            raise FileError(self._path, [Fault(line, TOO_DEEP)])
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
                self.faults.append(Fault(key.line, f"a key must be text. {advice}"))
            elif key.text in own:
                first = own[key.text].line
                self.faults.append(
                    Fault(key.line, f"duplicate key {key.text!r} (first on line {first})")
                )
            else:
                own[key.text] = attrs.evolve(value, line=key.line)
        for merged in own.pop("<<", Node([], 0)).listed():
            if isinstance(merged.value, dict):
                own = merged.value | own
            elif not merged.failed:
                self.faults.append(Fault(merged.line, "<< takes the alias of a mapping: *name"))
        return own
