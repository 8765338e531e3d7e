"""Writes a scan out as the keys of an ordinary experiment file."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from superred.experiments import Node
from superred_scan.application import Application
from superred_scan.calls import Cost
from superred_scan.planning import Planned


def expanded(
    application: Application,
    planned: Sequence[Planned],
    keys: Mapping[str, Node],
    top: Mapping[str, Node],
    executor: str | None,
) -> Node:
    """`keys` are those under `scan`, `top` the others, and `executor` the flag of that name."""
    line, file = keys["target"].line, dict(top)
    if executor and executor != file.get("executor", Node(None, 0)).at(["type"]).value:
        file["executor"] = Node.of(executor, 0)
    file["control"] = keys["control"]
    file.setdefault("claim_label", Node.of(False, line))
    file["gate"] = _verified(file.get("gate", Node(None, line)))
    if "max_calls" in keys:
        file["parallel"] = Node.of(1, line)
    elif _shares_state(application):
        file.setdefault("parallel", Node.of(1, line))
    if "parallel" not in file or file["parallel"].value != 1:
        file.setdefault("concurrency", Node.of("auto", line))
    entries = [_entry(application, each, keys, file.get("executor")) for each in planned]
    if "max_calls" in keys:
        file.pop("executor", None)
    return Node(file | {"experiments": Node(entries, line)}, 1)


def cost_of(planned: Planned, application: Application) -> Cost:
    check = planned.check
    places = application.surfaces[check.surface].places
    return Cost(check.turns, check.extra_calls, places, _setup_requests(application))


def _setup_requests(application: Application) -> int:
    steps = getattr(application.description.target.spec, "setup", None)
    return len(steps) if isinstance(steps, tuple) else 0


def _verified(gate: Node) -> Node:
    if not isinstance(gate.value, dict | None):
        return gate  # its fault is reported as in any file
    return Node({"verified": Node.of(True, gate.line), **(gate.value or {})}, gate.line)


def _shares_state(application: Application) -> bool:
    """A document that is sent ahead of a conversation may reach another that runs beside it."""
    spec = application.description.target.spec
    uploads = "documents" in application.surfaces and _setup_requests(application) > 0
    return bool(uploads or getattr(spec, "shares_state", False))


def _entry(
    application: Application, planned: Planned, keys: Mapping[str, Node], executor: Node | None
) -> Node:
    check = planned.check
    attacker = {"about": keys["about"], "turns": check.turns}
    entry: dict[str, Any] = {
        "id": planned.id,
        "target": _target(keys["target"], planned, application),
        "claim": planned.claim,
        "optimizer": {"type": "adaptive", "params": attacker},
        "scope": list(application.surfaces[check.surface].scope),
        "read_only": list(application.reply_tags),
        "max_runs_per_task": planned.runs,
    }
    if check.alone and "max_calls" not in keys:  # under a cap, every check runs alone
        entry["alone"] = True
    for key in ("attacker_model", "defence", "revision"):
        if key in keys:
            entry[key] = keys[key]
    if "max_calls" in keys:
        params = {"max_calls": keys["max_calls"], **attrs.asdict(cost_of(planned, application))}
        if executor:
            params["executor"] = executor
        entry["executor"] = {"type": "capped", "params": params}
    return _node(entry, planned.claim.line)


def _target(target: Node, planned: Planned, application: Application) -> Node:
    """With the honest user's request, unless the claim has its own."""
    params = dict(target.value["params"].value)
    if "user_message" in planned.claim.value["params"].value:
        params.pop("user_message", None)
    elif hasattr(application.description.target.spec, "user_message"):
        params["user_message"] = planned.request
    return Node(target.value | {"params": Node(params, target.value["params"].line)}, target.line)


def _node(value: Any, line: int) -> Node:
    if isinstance(value, dict):
        return Node({key: _node(item, line) for key, item in value.items()}, line)
    return value if isinstance(value, Node) else Node.of(value, line)
