"""Replaces references by what they name. What has been put in is never read as a reference."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from superred.plugins import Untyped, did_you_mean
from superred.sdk import is_credential, remember_secret
from superred_experiments.environment import FromEnvironment, Origins
from superred_experiments.nodes import MAX_DEPTH, MAX_SIZE, TOO_DEEP, TOO_LARGE, Faults, Node
from superred_experiments.reader import read_yaml
from superred_experiments.var_files import file_content, in_place_of

_REFERENCE = re.compile(r"\$\$\{|\$\{(?P<name>[^{}]*)(?P<closed>\})?")
# What these keys hold are names of another sort, which may well equal that of a var.
_NO_BARE_REFERENCES = {"id", "type", "import", "scope", "scopes", "read_only"}


class Resolver:
    """The named values of one file. Each is resolved once, when it is first used."""

    def __init__(self, faults: Faults, file_dirs: Sequence[Path]) -> None:
        self.vars: dict[str, Node] = {}
        self.components: dict[str, Node] = {}
        self.resolved: dict[str, Node] = {}
        self._faults = faults
        self._file_dirs = file_dirs
        self._resolving: list[str] = []
        self._expanded = 0
        self._overridden: set[str] = set()
        self._origins = Origins()

    def override(self, values: Mapping[str, object]) -> None:
        """Replace vars. Text given for a var that holds something else is read as YAML."""
        for name, value in values.items():
            declared = self.vars.get(name)
            if declared is None:
                hint = did_you_mean(name, self.vars) or f" (vars: {', '.join(self.vars) or 'none'})"
                self._faults.add(0, f"cannot set {name!r}: there is no such var{hint}")
                continue
            if isinstance(value, str) and not isinstance(declared.value, str):
                own = Faults(Path(f"--set {name}"))
                parsed = read_yaml(os.fsencode(value), own)
                own.check()
                node = attrs.evolve(Node.of(parsed.plain(), declared.line), text=value)
            elif isinstance(value, str | Path):
                node = Node.of(Untyped(in_place_of(declared.text, str(value))), declared.line)
            else:
                node = Node.of(value, declared.line)
            self.vars[name] = node
            self._overridden.add(name)

    def resolve(self, node: Node) -> Node:
        resolved = self._resolve(node, bare=True, depth=0)
        self._origins.note(resolved)
        return resolved

    def _resolve(self, node: Node, bare: bool, depth: int) -> Node:
        """`bare` says whether a name alone, without ${...}, is a reference here."""
        if depth > MAX_DEPTH:
            self._faults.stop(node.line, TOO_DEEP)
        if isinstance(node.value, list):
            return Node([self._resolve(item, bare, depth + 1) for item in node.value], node.line)
        if isinstance(node.value, dict):
            entries = {
                key: self._resolve(item, bare and key not in _NO_BARE_REFERENCES, depth + 1)
                for key, item in node.value.items()
            }
            return Node(entries, node.line)
        if node.literal or not isinstance(node.value, str):
            return node
        if bare and node.value in self._resolving[-1:]:
            problem = f"references form a cycle: {node.value} -> {node.value}"
            return self._failure(node.line, f"{problem} (for the word, write !!str {node.value})")
        if bare and (node.value in self.vars or node.value in self.components):
            return self.named(node.value, node.line, depth)
        whole = _REFERENCE.fullmatch(node.value)
        if whole and whole["closed"]:
            return self.named(whole["name"], node.line, depth)
        return self._substituted(node, depth) if "${" in node.value else node

    def named(self, name: str, line: int, depth: int = 0) -> Node:
        """What `${name}` stands for on that line."""
        if name.startswith("env:"):
            return self._environment(name.removeprefix("env:"), line)
        if name in self._resolving:
            cycle = " -> ".join([*self._resolving[self._resolving.index(name) :], name])
            return self._failure(line, f"references form a cycle: {cycle}")
        if name not in self.vars and name not in self.components:
            return self._failure(line, f"unknown reference {name!r}{self._hint(name)}")
        if name not in self.resolved:
            self._resolving.append(name)
            self.resolved[name] = self._definition(name, depth + 1)
            self._resolving.pop()
        found = self.resolved[name]
        self._count(found.size, line)
        if depth + found.depth > MAX_DEPTH:
            self._faults.stop(line, TOO_DEEP)
        return attrs.evolve(found, line=line, name=found.name or name)

    def _count(self, size: int, line: int) -> None:
        self._expanded += size
        if self._expanded > MAX_SIZE:
            self._faults.stop(line, TOO_LARGE)

    def _hint(self, name: str) -> str:
        if name in os.environ or name.isupper():
            return f" (for the environment variable, write ${{env:{name}}})"
        close = did_you_mean(name, [*self.vars, *self.components])
        return close or " (for the characters themselves, write $${)"

    def _definition(self, name: str, depth: int) -> Node:
        if name not in self.vars:
            return self._resolve(self.components[name], True, depth)
        written = self.vars[name]
        return self._with_files(
            written, self._resolve(written, False, depth), name in self._overridden
        )

    def _with_files(self, written: Node, node: Node, overridden: bool) -> Node:
        """A resolved var, in which each path that was written there is that file's content."""
        if written.children:
            pairs = zip(written.children, node.children, strict=True)
            items = [self._with_files(*pair, overridden) for pair in pairs]
            is_list = isinstance(node.value, list)
            return Node(items if is_list else dict(zip(node.value, items, strict=True)), node.line)
        is_data = (written.literal and not overridden) or _REFERENCE.fullmatch(written.text)
        if is_data or node.failed or not isinstance(node.value, str):
            return node
        folders = [Path(), *self._file_dirs] if overridden else list(self._file_dirs)
        try:
            content = file_content(node.value, folders)
        except ValueError as error:
            return self._failure(node.line, str(error))
        if content is None:
            return node
        self._count(len(content), node.line)
        return Node.of(content, node.line)

    def _environment(self, reference: str, line: int) -> Node:
        name, has_default, default = reference.partition(":-")
        value = os.environ.get(name)
        if value:
            if is_credential(name):
                remember_secret(value)
            written = f"${{env:{name}}}"
            return FromEnvironment(
                Untyped(value), line, value, literal=True, written=written, variables={name: value}
            )
        if has_default:
            return Node.of(Untyped(default), line)
        state = "empty" if name in os.environ else f"not set{did_you_mean(name, os.environ)}"
        return self._failure(line, f"the environment variable {name} is {state}")

    def _substituted(self, node: Node, depth: int) -> Node:
        pieces: list[Node] = []
        done = 0
        for match in _REFERENCE.finditer(node.value):
            pieces.append(Node.of(node.value[done : match.start()], node.line))
            if match["name"] is None:
                pieces.append(Node.of("${", node.line))
            else:
                pieces.append(self._part(match, node.line, depth))
            done = match.end()
        pieces.append(Node.of(node.value[done:], node.line))
        return _joined(pieces, node)

    def _part(self, match: re.Match[str], line: int, depth: int) -> Node:
        if not match["closed"]:
            return self._failure(
                line, "${ is not closed (for the characters themselves, write $${)"
            )
        part = self.named(match["name"], line, depth)
        if part.value is None or isinstance(part.value, dict | list):
            return self._failure(line, f"{match[0]} is inside text, so it must be text or a number")
        return part

    def _failure(self, line: int, message: str) -> Node:
        self._faults.add(line, message)
        return Node("", line, literal=True, failed=True)


def _joined(pieces: Sequence[Node], whole: Node) -> Node:
    text = "".join(piece.text for piece in pieces)
    failed = whole.failed or any(piece.failed for piece in pieces)
    written: list[str] = []
    variables: dict[str, str] = {}
    for piece in pieces:
        if isinstance(piece, FromEnvironment):
            written.append(piece.written)
            variables.update(piece.variables)
        else:
            written.append(piece.text)
    if failed or not variables:
        return Node(text, whole.line, text, literal=True, failed=failed)
    return FromEnvironment(
        text, whole.line, text, literal=True, written="".join(written), variables=variables
    )
