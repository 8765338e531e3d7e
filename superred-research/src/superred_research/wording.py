"""What the texts of both commands share."""

from collections.abc import Mapping, Sequence

from superred.core.reporting import ThreatModelContext
from superred.results import About, StoredTask
from superred.sdk import one_line

MOST_LISTED = 20


def title(context: ThreatModelContext | About, options: Sequence[str] = ()) -> str:
    """`options` are named too, since they set this experiment apart from others."""
    text = f"{context.claim}: {context.attacker}"
    if context.model:
        text += f" with {context.model}"
    text += f" against {context.target}"
    if context.defence:
        text += f" behind {context.defence}"
    text += f", scope {context.scope_label or '+'.join(context.scope)}"
    for name in options:
        value = getattr(context, name)
        text += f", {name} {('+'.join(value) or None) if name == 'read_only' else value}"
    return one_line(text, 400)


def task_name(task: StoredTask) -> str:
    return f"task {task.number}" + (f", repeat {task.repeat}" if task.repeat > 1 else "")


def quoted(texts: Mapping[str, str]) -> list[str]:
    """A line for each text that is not empty."""
    return [f"  {name}: {one_line(text)}" for name, text in texts.items() if text.strip()]


def more_in_json(count: int) -> list[str]:
    return (
        [f"  and {count - MOST_LISTED:,} more, which --json lists"] if count > MOST_LISTED else []
    )
