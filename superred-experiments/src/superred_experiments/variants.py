"""Writes out what a `sweep` or a list of budgets stands for, as if each variant had been typed."""

import math
from collections.abc import Iterator
from itertools import product

import attrs

from superred_experiments.document import Document
from superred_experiments.nodes import Node

SWEPT_OPTIONS = ("max_runs_per_task", "task_cost_cap_usd", "include_feedback", "seed")


def count_variants(node: Node) -> int:
    """How many variants a component, or a stack of them, stands for."""
    if isinstance(node.value, list):
        return math.prod(map(count_variants, node.value))
    if not _has_sweep(node):
        return 1
    return math.prod(len(values.listed()) or 1 for values in node.value["sweep"].children)


def variants(document: Document, node: Node, within: str | None = "params") -> list[Node]:
    """The mapping once for each combination of its `sweep`, whose values go `within` that key."""
    if not _has_sweep(node):
        return [node]
    own = dict(node.value)
    swept = document.mapping(own.pop("sweep"), "sweep")
    found = [attrs.evolve(node, value=own)]
    for name, values in swept.items():
        if not isinstance(values.value, list) or not values.value:
            document.fault(values, f"sweep: {name} must be a list of the values to try")
            return []
        path = [within, *name.split(".")] if within else name.split(".")
        try:
            found = [_with(one, path, value) for one, value in product(found, values.value)]
        except TypeError:
            document.fault(values, f"sweep: {name} leads into a value that is no mapping")
            return []
    return found


def option_variants(document: Document, entry: Node, defaults: dict[str, Node]) -> Iterator[Node]:
    """The entry once for each combination of the options that it, or the file, gives as lists."""
    lists = option_lists(entry, defaults)
    for name, values in lists.items():
        if not values.value:
            document.fault(values, f"{name} is an empty list, so nothing would be tested")
    if not lists:
        yield entry
        return
    for chosen in product(*map(_distinct, lists.values())):
        yield attrs.evolve(entry, value=entry.value | dict(zip(lists, chosen, strict=True)))


def option_lists(entry: Node, defaults: dict[str, Node]) -> dict[str, Node]:
    if not isinstance(entry.value, dict):
        return {}
    lists = {}
    for name, node in (defaults | entry.value).items():
        if name in SWEPT_OPTIONS and isinstance(node.value, list):
            lists[name] = node
    return lists


def _distinct(values: Node) -> list[Node]:
    """Two equal budgets would share one folder."""
    distinct: list[Node] = []
    for node in values.value:
        if all(node.value != other.value for other in distinct):
            distinct.append(node)
    return distinct


def _has_sweep(node: Node) -> bool:
    return isinstance(node.value, dict) and "sweep" in node.value


def _with(node: Node, path: list[str], value: Node) -> Node:
    """A copy of the mapping with `value` at `path`."""
    if not path:
        return value
    if not isinstance(node.value, dict | None):
        raise TypeError
    entries = dict(node.value or {})
    key, *rest = path
    entries[key] = _with(entries.get(key, Node(None, value.line)), rest, value)
    return Node(entries, node.line, name=node.name)
