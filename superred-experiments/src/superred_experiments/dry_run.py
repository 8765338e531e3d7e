"""What a dry run prints."""

import json
from collections.abc import Iterator
from typing import Any

import attrs
import click

from superred.sdk import Json, counted, one_line
from superred_experiments.files import ExperimentFile


def plan_json(loaded: ExperimentFile) -> Json:
    return {
        "experiments": list(loaded.plan),
        "gate": loaded.gate and attrs.asdict(loaded.gate),
        "unchecked": list(loaded.unchecked),
        "warnings": list(loaded.warnings),
    }


def plan_text(loaded: ExperimentFile) -> str:
    lines: list[str] = []
    previous: Json = {}
    for number, step in enumerate(loaded.plan, 1):
        in_sweep = step.get("id") == previous.get("id") and step.keys() == previous.keys()
        title = one_line(f"{number}. {step.get('id') or 'experiment'}")
        lines.append(click.style(title, bold=True) + f", as {number - 1} but with" * in_sweep)
        for key, value in step.items():
            if value != previous[key] if in_sweep else key != "id" and value not in (None, []):
                lines += _described(key, value, "   ")
        previous = step
    lines.append("")
    if gate := loaded.gate:
        needs = f", which needs {counted(gate.tasks_needed(), 'task')} or more in each experiment"
        lines.append(f"Gate: {gate}{needs if gate.confidence else ''}")
    if loaded.unchecked:
        lines += ["Not checked:", *(f"  - {one_line(what)}" for what in loaded.unchecked)]
    count = counted(len(loaded.plan), "experiment")
    return "\n".join([*lines, f"{one_line(str(loaded.path))} is valid: {count}. Nothing was run."])


def _described(key: str, value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, dict) and value.keys() == {"type", "params"}:
        yield indent + one_line(f"{key}: {value['type']}")
        for name, param in value["params"].items():
            if param not in (None, [], {}):
                yield from _described(name, param, indent + "  ")
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield indent + one_line(f"{key}: {text}", 100 - len(indent))
