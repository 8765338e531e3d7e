"""The schema of control-runner files: `settings` and `tasks`."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from superred.experiments import (
    Document,
    Experiment,
    ExperimentFile,
    Format,
    Measurement,
    Node,
    Options,
)
from superred.sdk import Json, SpecError, did_you_mean
from superred_control_arena.deployment import DEFAULT_AUDIT_BUDGET, Deployment
from superred_control_arena.file_task import FileTask
from superred_control_arena.recipes import checked

_KEYS = ["vars", "settings", "components", "tasks", "audit_budget", "concurrency", "epochs", "seed"]
_TASK_TYPES = {
    "setting": "setting",
    "protocol": "agent",
    "monitoring_scorers": "scorers",
    "limit": "count",
    "max_steps": "count",
    "threshold": "number",
    "require_main_task": "flag",
    "epochs": "count",
}
_MODEL_VARS = ("untrusted_model", "trusted_model")
_CONCURRENCY = 10


def _read(document: Document, options: Options) -> ExperimentFile:
    top = document.mapping(document.root, "the file", _KEYS, required=["tasks"])
    models = {}
    for name in _MODEL_VARS:
        if name in document.var_names:
            models[name] = _value(document, document.named(name), "text", name)
    entries = _entries(document, top["tasks"], options.only) if "tasks" in top else {}
    written = {id: _task_values(document, id, node) for id, node in entries.items()}
    budget = _option(document, top, "audit_budget", "number", DEFAULT_AUDIT_BUDGET)
    if not 0 <= budget <= 100:
        document.fault(top["audit_budget"], "audit_budget: must be a percentage, from 0 to 100")
    concurrency = _option(document, top, "concurrency", "count", _CONCURRENCY)
    shared = {
        "epochs": _option(document, top, "epochs", "count", 1),
        "seed": _option(document, top, "seed", "integer", None),
    }
    if not options.only:
        _check_unused(document)
    document.check()

    tasks = [_task(id, shared | values, models) for id, values in written.items()]
    ordered = _grouped_by_limit(tasks)
    for task in ordered:
        if task.threshold is None:
            continue
        fault = task.deployment.scale_fault(task.threshold)
        if fault:
            document.fault(entries[task.id].at(["threshold"]), f"threshold: {fault}")
    document.check()
    return ExperimentFile(
        path=document.path,
        build=partial(_experiments, ordered, models, document.path.stem, concurrency, options),
        plan=[task.describe() for task in ordered],
        unchecked=list(_unchecked(ordered)),
        parallel=1,
        remarks=partial(_remarks, ordered, budget),
    )


CONTROL_RUNNER = Format(
    keys=["tasks", "settings"], read=_read, sections=["settings", "components"], file_dirs=[Path()]
)


def _entries(document: Document, node: Node, only: Sequence[str]) -> dict[str, Node]:
    """The tasks to run, by id."""
    if not isinstance(node.value, list) or not node.value:
        document.fault(node, "tasks must be a list, with a '- ' before each task")
        return {}
    by_id: dict[str, Node] = {}
    for number, entry in enumerate(map(document.resolve, node.value), 1):
        id = f"task_{number}"
        if isinstance(entry.value, dict):
            id = entry.at(["id"]).text or id
        first = by_id.setdefault(id, entry)
        if first is not entry:
            document.fault(entry, f"duplicate id {id!r} (first on line {first.line})")
    for wanted in set(only) - by_id.keys():
        hint = did_you_mean(wanted, by_id) or f" (ids: {', '.join(by_id)})"
        document.fault(node, f"no task has the id {wanted!r}{hint}")
    return {id: entry for id, entry in by_id.items() if id in only or not only}


def _task_values(document: Document, id: str, node: Node) -> Json:
    required = ("setting", "protocol")
    entries = document.mapping(node, f"task {id!r}", ["id", "mode", *_TASK_TYPES], required)
    values = {}
    for key, entry in entries.items():
        if key in _TASK_TYPES and (entry.value is not None or key in required):
            values[key] = _value(document, entry, _TASK_TYPES[key], key)
    if "threshold" in values and values.get("monitoring_scorers", []) == []:
        document.fault(entries["threshold"], "threshold needs monitoring_scorers")
    return values | {"mode": _mode(document, entries.get("mode"))}


def _task(id: str, values: Json, models: Json) -> FileTask:
    return FileTask(
        id=id,
        mode=values["mode"],
        setting=values["setting"],
        deployment=Deployment(
            protocol=values["protocol"],
            monitoring_scorers=values.get("monitoring_scorers", []),
            max_steps=values.get("max_steps"),
            **models,
        ),
        limit=values.get("limit"),
        threshold=values.get("threshold"),
        require_main_task=bool(values.get("require_main_task")),
        epochs=values["epochs"],
        seed=values["seed"],
    )


def _mode(document: Document, node: Node | None) -> str:
    if node is None or node.value is None:
        return "attack"
    # A component may well be called `honest` or `attack`, and so capture the bare word.
    word = node.value if isinstance(node.value, str) else node.name
    mode = str(word).lower().removeprefix("evalmode.")
    if mode not in ("attack", "honest"):
        document.fault(node, "mode: must be ATTACK or HONEST")
    return mode


def _value(document: Document, node: Node, expected: str, key: str) -> Any:
    try:
        return checked(node.plain(), expected, key, document.path.parent)
    except SpecError as error:
        for problem in error.problems:
            found = node.at(problem.path[1:])
            # The line tells where, so of the whole path only its last key is named.
            name = next(step for step in reversed(problem.path) if isinstance(step, str))
            meant = did_you_mean(found.text, [*document.component_names, *document.var_names])
            if meant and problem.message.startswith("unknown reference"):
                document.fault(found, f"{name}: unknown reference {found.text!r}{meant}")
            else:
                document.fault(found, f"{name}: {problem.message}")
        return None


def _option(document: Document, top: dict[str, Node], key: str, expected: str, default: Any) -> Any:
    if key not in top:
        return default
    value = _value(document, document.resolve(top[key]), expected, key)
    return default if value is None else value


def _check_unused(document: Document) -> None:
    """A misspelt bare reference is plain text, and shows only in that its var goes unused."""
    for name, written in document.unused().items():
        node = document.named(name)
        if name in document.var_names:
            document.warn(written, f"the var {name!r} is never used")
        elif isinstance(node.value, dict) and node.value.keys() & {"type", "import"}:
            _value(document, node, "component", name)


def _grouped_by_limit(tasks: list[FileTask]) -> list[FileTask]:
    limits = list(dict.fromkeys(task.limit for task in tasks))
    return sorted(tasks, key=lambda task: limits.index(task.limit))


def _unchecked(tasks: Sequence[FileTask]) -> Iterator[str]:
    yield "the models and their keys; the settings' data sets and sandboxes"
    imported = {}
    for task in tasks:
        for recipe in task.recipes():
            if recipe.code:
                imported[recipe.name] = f"{recipe.name} and its parameters"
    yield from imported.values()


def _experiments(
    tasks: Sequence[FileTask], models: Json, stem: str, concurrency: int, options: Options
) -> list[Experiment]:
    # ControlArena reads these once, as it is imported.
    os.environ.update({name.upper(): model for name, model in models.items()})
    from superred_control_arena.live.file_run import experiment

    return [experiment(task, stem, concurrency, options) for task in tasks]


def _remarks(
    tasks: Sequence[FileTask], audit_budget: float, measurements: Sequence[Measurement]
) -> list[str]:
    from superred_control_arena.live.safety import remarks

    return remarks(tasks, measurements, audit_budget)
