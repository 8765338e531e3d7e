"""The values of a file, each with its line, and the faults found in them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import attrs

from superred.sdk import one_line, redact

MAX_DEPTH = 50
MAX_SIZE = 50_000_000
_SIZE_OF_A_VALUE = 100
_MOST_FAULTS = 100

TOO_DEEP = f"values or references are nested more than {MAX_DEPTH} deep"
TOO_LARGE = f"aliases and references expand to more than {MAX_SIZE // 10**6} MB"
NOT_UTF_8 = "is not UTF-8 text: it holds zero bytes, as UTF-16 does. Save it as UTF-8."


@attrs.frozen(order=True)
class Fault:
    """Something wrong in a file. `line` is 0 if it concerns no line in particular."""

    line: int
    message: str

    def text(self, path: Path) -> str:
        place = f"{path}:{self.line}" if self.line else path
        return one_line(redact(f"{place}: {self.message}"), 1000)


class FileError(ValueError):
    """A file cannot be used. `faults` holds all that was found, in order of line."""

    def __init__(self, path: Path, faults: Iterable[Fault]) -> None:
        self.path, self.faults = path, sorted(set(faults))
        super().__init__("\n".join(fault.text(path) for fault in self.faults))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.faults)


@attrs.define
class Faults:
    """Gathers the faults of one file. `cause` is an exception behind one, for tracebacks."""

    path: Path
    found: list[Fault] = attrs.field(factory=list)
    cause: BaseException | None = None
    warnings: list[Fault] = attrs.field(factory=list)

    def __len__(self) -> int:
        return len(self.found)

    def add(self, line: int, message: str) -> None:
        if len(self.found) == _MOST_FAULTS:
            self.stop(line, "there are more faults from here on")
        self.found.append(Fault(line, message))

    def warn(self, line: int, message: str) -> None:
        if len(self.warnings) < _MOST_FAULTS:
            self.warnings.append(Fault(line, message))

    def stop(self, line: int, message: str) -> NoReturn:
        """Raise a fault after which there is no reading on, with those found before it."""
        raise FileError(self.path, [*self.found, Fault(line, message)]) from self.cause

    def check(self) -> None:
        if self.found:
            raise FileError(self.path, self.found) from self.cause


@attrs.frozen(eq=False)
class Node:
    """A scalar, a list of nodes or a dict of nodes. A value under a key has the line of its key.

    `text` is a scalar as it was written. `name` is the name by which the value was referred to.
    A `literal` is never taken for a reference. The fault of a `failed` node is already reported.
    """

    value: Any = attrs.field(repr=False)
    line: int
    text: str = attrs.field(default="", repr=False)
    name: str | None = None
    literal: bool = False
    failed: bool = False
    size: int = attrs.field(init=False)
    depth: int = attrs.field(init=False)

    @size.default
    def _size(self) -> int:
        return _SIZE_OF_A_VALUE + len(self.text) + sum(child.size for child in self.children)

    @depth.default
    def _depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    @classmethod
    def of(cls, value: Any, line: int) -> "Node":
        """Python data as literal nodes."""
        if isinstance(value, Mapping):
            return cls({str(key): cls.of(item, line) for key, item in value.items()}, line)
        if isinstance(value, list | tuple):
            return cls([cls.of(item, line) for item in value], line)
        return cls(value, line, str(value), literal=True)

    @property
    def children(self) -> "list[Node]":
        if isinstance(self.value, dict):
            return list(self.value.values())
        return self.value if isinstance(self.value, list) else []

    @property
    def sound(self) -> bool:
        """Whether nothing in it has failed."""
        return not self.failed and all(child.sound for child in self.children)

    def listed(self) -> "list[Node]":
        """The items of a list, or else the node alone."""
        return self.value if isinstance(self.value, list) else [self]

    def plain(self) -> Any:
        """The value as ordinary Python data."""
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def as_text(self) -> "Node":
        """With each number and truth value as it was written: `expect: 9.50` looks for 9.50."""
        if isinstance(self.value, dict):
            return attrs.evolve(self, value={k: item.as_text() for k, item in self.value.items()})
        if isinstance(self.value, list):
            return attrs.evolve(self, value=[item.as_text() for item in self.value])
        if self.value is None or isinstance(self.value, str):
            return self
        return attrs.evolve(self, value=self.text)

    def to_write(self) -> Any:
        """Data for a file that gives this resolved value, with references to the environment."""
        if isinstance(self.value, dict):
            return {key: child.to_write() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.to_write() for child in self.value]
        return self.value.replace("${", "$${") if isinstance(self.value, str) else self.value

    def at(self, path: Iterable[str | int]) -> "Node":
        """The last node that exists along these keys and positions."""
        node = self
        for key in path:
            inside = dict(enumerate(node.value)) if isinstance(node.value, list) else node.value
            if not isinstance(inside, dict) or key not in inside:
                break
            node = inside[key]
        return node
