"""Reads YAML 1.2 into nodes. It works from the parser's events, so as to stop at a limit."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import attrs
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.reader import ReaderError

from superred_experiments.nodes import MAX_DEPTH, MAX_SIZE, TOO_DEEP, TOO_LARGE, Faults, Node

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 30_000
_MOVE_OUT = "Move long texts and goals to files of their own."
_TAG = "tag:yaml.org,2002:"
_NOT_TEXT = {_TAG + name for name in ("null", "bool", "int", "float")}


def read_file(faults: Faults) -> Node:
    """The root of the file at `faults.path`."""
    try:
        with faults.path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        faults.stop(0, f"cannot be read ({error.strerror}). `superred init` writes a starter file.")
    if len(content) > MAX_FILE_BYTES:
        faults.stop(0, f"is larger than {MAX_FILE_BYTES // 10**6} MB. {_MOVE_OUT}")
    return read_yaml(content, faults)


def read_yaml(content: bytes, faults: Faults) -> Node:
    return _Reader(content, faults).root()


def _events(yaml: YAML, content: bytes, faults: Faults) -> Iterator[Any]:
    line = 1
    try:
        for event in yaml.parse(content):
            line = event.end_mark.line + 1
            yield event
    except MarkedYAMLError as error:
        faults.stop(error.problem_mark.line + 1, _syntax_fault(error, content))
    except ReaderError as error:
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
    def __init__(self, content: bytes, faults: Faults) -> None:
        self._faults = faults
        self._yaml = YAML(typ="safe", pure=True)
        self._events = _events(self._yaml, content, faults)
        self._anchors: dict[str, Node] = {}
        self._aliased = 0
        self._values = count(1)

    def root(self) -> Node:
        nodes = (self._node(e, 1) for e in self._events if isinstance(e, events.NodeEvent))
        first, *others = [node for node in nodes if node.value is not None] or [Node(None, 1)]
        for other in others:
            self._faults.add(other.line, "a file holds only one YAML document")
        return first

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if depth > MAX_DEPTH:
            self._faults.stop(line, TOO_DEEP)
        if next(self._values) > MAX_VALUES:
            self._faults.stop(line, f"there are more than {MAX_VALUES:,} values. {_MOVE_OUT}")
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, line, depth)
        if event.tag not in (None, _TAG + "str"):
            self._faults.add(line, f"unknown tag {event.tag}. Put text in quotes.")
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
                own |= {key: value for key, value in merged.value.items() if key not in own}
            elif not merged.failed:
                self._faults.add(merged.line, "<< takes the alias of a mapping: *name")
        return own
