"""superred's own schema: `experiments`, and a `gate` over them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import attrs

from superred.plugins import (
    KINDS,
    Component,
    ImportedSpec,
    PythonRef,
    component,
    did_you_mean,
    registry,
)
from superred.sdk import Json
from superred_experiments import building, sweeps
from superred_experiments.document import Document
from superred_experiments.entries import SETTINGS, Entry, read_entry, sweep_size
from superred_experiments.files import ExperimentFile, Format, Options
from superred_experiments.gate import Gate
from superred_experiments.nodes import Node
from superred_experiments.running import DEFAULT_PARALLEL
from superred_experiments.variants import count_variants, option_variants, variants

_KEYS = ["vars", "components", "experiments", "gate", "parallel", *SETTINGS]


def _read(document: Document, options: Options) -> ExperimentFile:
    top = document.mapping(document.root, "the file", _KEYS, required=["experiments"])
    defaults = {key: document.resolve(node) for key, node in top.items() if key in SETTINGS}
    written = _chosen(document, top["experiments"], options.only) if "experiments" in top else []
    resolved = [document.resolve(node) for node in written]
    building.check_size(document, sum(sweep_size(document, node, defaults) for node in resolved))
    entries = []
    for node in resolved:
        for variant in option_variants(document, node, defaults):
            entries.append(read_entry(document, variant, defaults))
    for entry in entries:
        _check_swept_in_vain(document, entry)
    gate = _gate(document, top.get("gate"))
    if gate:
        _check_no_target_is_cached(document, entries)
    parallel = _parallel(document, top.get("parallel"))
    if not options.only:
        _check_unused(document)
    document.check()
    cells = [
        cell
        for entry in entries
        for cell in sweeps.cells(entry, _controller_options(document, entry, gate, options))
    ]
    return ExperimentFile(
        path=document.path,
        build=partial(building.build, document, cells),
        plan=[cell.describe() for cell in cells],
        unchecked=list(dict.fromkeys(what for entry in entries for what in _unchecked(entry))),
        gate=gate,
        parallel=parallel,
    )


NATIVE = Format(keys=["experiments"], read=_read)


def _controller_options(
    document: Document, entry: Entry, gate: Gate | None, flags: Options
) -> Json:
    given = entry.settings.arguments(document.path.parent.absolute())
    options = flags.applied_to(({"remeasure": True} if gate else {}) | given)
    if flags.executor:  # where it names the file's own executor, its params stay in force
        own = entry.settings.executor
        named_again = own is not None and own.name == flags.executor
        options["executor"] = own if named_again else component("executor", flags.executor)
    return options


def _chosen(document: Document, node: Node, only: Sequence[str]) -> list[Node]:
    """The entries to run. The others stay unresolved, so that they need no keys or files."""
    if not isinstance(node.value, list) or not node.value:
        document.fault(node, "experiments must be a list, with a '- ' before each experiment")
        return []
    by_id: dict[str, Node] = {}
    for entry in node.value:
        named = document.resolve(entry) if isinstance(entry.value, str) else entry
        if not isinstance(named.value, dict):
            continue
        if "id" in named.value:
            id = document.resolve(Node({"id": named.value["id"]}, 0)).at(["id"])
            if (first := by_id.setdefault(id.text, entry)) is not entry:
                document.fault(id, f"duplicate id {id.text!r} (first on line {first.line})")
        elif len(node.value) > 1:
            document.fault(entry, "an experiment needs an id when the file has several")
    for wanted in only:
        if wanted not in by_id:
            hint = did_you_mean(wanted, by_id) or f" (ids: {', '.join(by_id) or 'none'})"
            document.faults.add(0, f"no experiment has the id {wanted!r}{hint}")
    return [entry for id, entry in by_id.items() if id in only] if only else node.value


def _gate(document: Document, node: Node | None) -> Gate | None:
    if node is None:
        return None
    node = document.resolve(node)
    return Gate() if node.value is None else document.structure(node, Gate, "gate")


def _parallel(document: Document, node: Node | None) -> int:
    if node is None:
        return DEFAULT_PARALLEL
    count = document.structure(document.resolve(node), int, "parallel")
    if count is not None and count < 1:
        document.fault(node, "parallel: must be at least 1")
    return count or DEFAULT_PARALLEL


def _check_swept_in_vain(document: Document, entry: Entry) -> None:
    """A claim sets these on its target, whatever the target had."""
    for name in ("system_prompt", "user_message", "documents"):
        own = {repr(getattr(target.component.spec, name, None)) for target in entry.targets}
        for claim in entry.claims:
            if len(own) > 1 and getattr(claim.component.spec, name, None):
                document.warn(
                    claim.node.at(["params", name]),
                    f"the claim's {name} replaces each target's own, so the sweep does not "
                    f"compare those. Remove {name} from the claim.",
                )


def _check_no_target_is_cached(document: Document, entries: list[Entry]) -> None:
    for entry in entries:
        cache = entry.settings.cache
        if cache is True or "target" in (cache or ()):
            document.fault(
                entry.node,
                "cache: a gate must test the target as it is today. "
                "Cache only the other roles: cache: [attacker, judge]",
            )


def _check_unused(document: Document) -> None:
    """A misspelt bare reference is plain text, and shows only in that its var goes unused."""
    unused = document.unused()
    for name, written in unused.items():
        node = document.named(name)
        if name in document.var_names:
            document.warn(written, f"the var {name!r} is never used")
        elif isinstance(node.value, dict) and "type" in node.value:
            _check_component(document, node)


def _check_component(document: Document, node: Node) -> None:
    name = node.at(["type"])
    kinds = [kind for kind in KINDS if registry().offers(kind, name.text)]
    if len(kinds) == 1:
        building.check_size(document, count_variants(node))
        for variant in variants(document, node):
            document.component(variant, kinds[0])
    elif not kinds and ":" not in name.text:
        hint = did_you_mean(name.text, [offer.name for offer in registry().everything()])
        document.fault(name, f"unknown type {name.text!r}{hint}")


def _unchecked(entry: Entry) -> Iterator[str]:
    yield "whether models and endpoints answer, and accept their keys"
    yield "the claims' tasks, and whether the targets offer what they need"
    if entry.scopes is None:
        yield "which scopes `all` stands for"
    if entry.scopes or entry.read_only:
        yield "whether the targets have the tags that the scopes name"
    chosen = [choice.component for choice in [*entry.targets, *entry.optimizers, *entry.claims]]
    if any(entry.defences):
        yield "whether the defences can act on the targets"
        chosen += [choice.component for stack in entry.defences for choice in stack]
    yield from _code_in([chosen, entry.scopes, entry.read_only, entry.settings])


def _code_in(value: object) -> Iterator[str]:
    """The parts that can be checked only by importing them."""
    if isinstance(value, PythonRef):
        yield f"the Python code {value}"
    elif isinstance(value, Component) and isinstance(value.spec, ImportedSpec):
        yield f"the parameters of the {value.kind} {value.name}, which has no spec"
    elif isinstance(value, Mapping):
        yield from _code_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _code_in(item)
    elif attrs.has(type(value)):
        yield from _code_in(attrs.astuple(value, recurse=False))  # type: ignore[arg-type]
