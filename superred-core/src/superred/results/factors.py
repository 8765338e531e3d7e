"""What sets the experiments of a sweep apart, as flat columns."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import attrs

from superred.contracts.serialize import Json, jsonable
from superred.plugins import parameters, registry
from superred.results.stored import About


def factors_of(abouts: Sequence[About]) -> list[Json]:
    """For each experiment its labels and options, and each parameter in which any two differ."""
    described = [_parameters(about) for about in abouts]
    rows = [_labels(about) for about in abouts]
    for name in _swept(described):
        values = _of_one_type([own.get(name) for own in described])
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return rows


def _labels(about: About) -> Json:
    return {
        "target": about.target,
        "optimizer": about.attacker,
        "claim": about.claim,
        "defence": about.defence or "none",
        "attacker_model": about.model or "none",
        "scope": about.scope_label or "+".join(about.scope),
        "read_only": "+".join(about.read_only),
        "max_runs_per_task": about.max_runs_per_task,
        "task_cost_cap_usd": about.task_cost_cap_usd,
        "max_attacker_calls": about.max_attacker_calls,
        "include_feedback": about.include_feedback,
        "revision": about.revision,
        "repeats": about.repeats,
        "seed": about.seed,
    }


def _parameters(about: About) -> Json:
    """Under names such as `target.model`, `defence2.words` and `claim.judge.params.text`."""
    found: Json = {}
    for role, component in about.components.items():
        kind = role.partition(" ")[0]
        params = _defaults(kind, component.name) | component.params | {"type": component.name}
        found |= _flattened(role.replace(" ", ""), params)
    return found


def _flattened(name: str, value: Any) -> Json:
    if not isinstance(value, dict):
        return {name: value}
    if name.endswith(".judge") and value.keys() == {"type", "params"}:
        value = value | {"params": _defaults("judge", value["type"]) | value["params"]}
    found: Json = {}
    for key, item in value.items():
        found |= _flattened(f"{name}.{key}", item)
    return found


@cache
def _defaults(kind: str, name: str) -> Json:
    """Results leave out a parameter that a later release added, while it has its default."""
    offers = registry().offers(kind, name)
    if len(offers) != 1 or not attrs.has(offers[0].spec):
        return {}
    return {one.name: jsonable(one.default) for one in parameters(offers[0].spec) if not one.secret}


def _swept(described: Sequence[Json]) -> list[str]:
    """Choosing among types of component does not sweep the parameters that only one of them has."""
    having = defaultdict(list)
    for own in described:
        for name in own:
            having[name].append(own)
    swept = []
    for name, owners in having.items():
        type_column = f"{name.partition('.')[0]}.type"
        types = {own[type_column] for own in owners}
        alike = [own for own in described if own.get(type_column) in types]
        if name != type_column and any(own.get(name) != alike[0].get(name) for own in alike):
            swept.append(name)
    return sorted(swept)


def _of_one_type(values: list[Any]) -> list[Any]:
    """A data frame wants one type in a column. Lists, and values of mixed types, become JSON."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float}:
        return [None if value is None else float(value) for value in values]
    if len(kinds) == 1 and kinds != {list}:
        return values
    return [_as_json(value) for value in values]


def _as_json(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
