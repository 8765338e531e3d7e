"""A file while it is being checked: what a format reads, and where it reports faults."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from superred.plugins import Component, Problem, SpecError, component, did_you_mean, structure
from superred_experiments.nodes import Fault, Faults, Node
from superred_experiments.resolver import Resolver

T = TypeVar("T")


class Document:
    """`root` holds the file's top-level keys, with no reference resolved yet.

    A check that fails records a fault and gives None or nothing, so that all faults are found.
    """

    def __init__(
        self,
        root: Node,
        faults: Faults,
        *,
        sections: Sequence[str] = ("components",),
        file_dirs: Sequence[Path] = (),
        vars: Mapping[str, object] | None = None,
    ) -> None:
        self.path = faults.path
        self.root = root
        self.faults = faults
        self.warnings: list[Fault] = faults.warnings
        self._resolver = Resolver(faults, [*file_dirs, self.path.parent])
        self._resolver.vars = self._section("vars")
        for section in sections:
            self._resolver.components |= self._section(section)
        self._resolver.override(vars or {})
        for name, node in self._resolver.vars.items():
            if node.value is None and not node.text:
                self.warn(node, f"the var {name!r} is empty (if that is meant, write null)")

    def _section(self, key: str) -> dict[str, Node]:
        entries = self.mapping(self.root.value.get(key, Node(None, 0)), key)
        earlier = self._resolver.vars | self._resolver.components
        for name in entries.keys() & earlier.keys():
            self.fault(entries[name], f"{name!r} is already defined on line {earlier[name].line}")
        return entries

    @property
    def var_names(self) -> list[str]:
        return list(self._resolver.vars)

    @property
    def component_names(self) -> list[str]:
        return list(self._resolver.components)

    def unused(self) -> dict[str, Node]:
        """The vars and components that nothing has referred to so far, as they are written."""
        defined = self._resolver.vars | self._resolver.components
        return {name: node for name, node in defined.items() if name not in self._resolver.resolved}

    def resolve(self, node: Node) -> Node:
        """`node` with every reference in it replaced."""
        return self._resolver.resolve(node)

    def named(self, name: str) -> Node:
        """The var or component of this name, resolved."""
        defined = self._resolver.vars.get(name) or self._resolver.components[name]
        return self._resolver.named(name, defined.line)

    def fault(self, node: Node, message: str) -> None:
        if not node.failed:
            self.faults.add(node.line, message)

    def warn(self, node: Node, message: str) -> None:
        self.warnings.append(Fault(node.line, message))

    def check(self) -> None:
        """Raise all faults found so far, if there are any."""
        self.faults.check()

    def mapping(
        self,
        node: Node,
        what: str,
        known: Collection[str] | None = None,
        required: Iterable[str] = (),
    ) -> dict[str, Node]:
        """The entries of a mapping, which may be empty, without those whose key is not `known`."""
        if node.value is not None and not isinstance(node.value, dict):
            self.fault(node, f"{what} must be a mapping of keys to values")
            return {}
        entries: dict[str, Node] = dict(node.value or {})
        hints = ""
        for key in list(entries):
            if known is None or key in known:
                continue
            hint = did_you_mean(key, known) or f" (known: {', '.join(known)})"
            self.faults.add(entries.pop(key).line, f"unknown key {key!r} in {what}{hint}")
            hints += hint
        for key in required:
            if key not in entries and repr(key) not in hints:
                self.fault(node, f"{what} needs the key {key!r}")
        return entries

    def structure(self, node: Node, kind: type[T], what: str) -> T | None:
        """A resolved node as a `kind`: a spec class, `int`, `list[str]` and the like."""
        try:
            value = structure(node.plain(), kind, what, self.path.parent)
        except SpecError as error:
            self.report(node, error)
            return None
        return value if node.sound else None

    def spec(self, node: Node, what: str) -> tuple[Node, Node] | None:
        """The type and the params of a resolved inline spec. A name alone has empty params."""
        if node.value is None or not isinstance(node.value, str | dict) or node.failed:
            self.fault(node, f"{what} must be a name, or a mapping with type and params")
            return None
        if isinstance(node.value, str):
            return node, Node({}, node.line)
        if node.name:
            what += f" {node.name!r}"
        entries = self.mapping(node, what, ("type", "params"), required=["type"])
        if "type" not in entries or self.structure(entries["type"], str, f"type of {what}") is None:
            return None
        params = entries.get("params", Node(None, entries["type"].line))
        if params.value is None:
            params = Node({}, params.line)
        return entries["type"], params

    def component(self, node: Node, kind: str) -> Component | None:
        """The installed component that a resolved node describes. Nothing is built."""
        spec = self.spec(node, f"the {kind}")
        if spec is None:
            return None
        name, params = spec
        if not isinstance(params.value, dict):
            self.fault(params, "params must be a mapping of keys to values")
            return None
        try:
            made = component(kind, name.value, params.plain(), base_dir=self.path.parent)
        except SpecError as error:
            self.report(params, error)
        except ValueError as error:
            own = did_you_mean(name.value, self.component_names) if name is node else ""
            self.fault(name, f"unknown reference {name.value!r}{own}" if own else str(error))
        else:
            return made if node.sound else None
        return None

    def report(self, node: Node, error: SpecError) -> None:
        """Record each problem of `error` on the line that its path leads to from `node`."""
        for problem in error.problems:
            found = node.at(problem.path)
            if not found.failed or problem.message.startswith("unknown"):
                self.faults.add(found.line, f"{error.subject}: {self._explained(problem, found)}")

    def _explained(self, problem: Problem, node: Node) -> str:
        """The problem, with its cause if that is a reference which gave something unexpected."""
        name, written = node.name, self._resolver.vars.get(node.name or "")
        if name and problem.message.startswith("must be text"):
            return f"{problem} ({name!r} refers to a value of this file; the word is !!str {name})"
        if problem.message.startswith("no such file") and written and written.text.startswith("./"):
            advice = f"takes a path, but {name!r} is a file's content: write it without the ./"
            return str(Problem(problem.path, advice))
        return str(problem)
