"""A run as lines that are safe to print."""

from collections.abc import Iterator

from superred.core import (
    ControllableInjection,
    ControllablePostCallEvent,
    ObservableEvent,
    RunResult,
)
from superred.sdk import REPLY_NAMES, as_text, printable, redact

_LONGEST_TURN = 4000


def transcript(run: RunResult) -> Iterator[str]:
    for speaker, content in _turns(run):
        text = redact(as_text(content))
        if len(text) > _LONGEST_TURN:
            text = f"{text[:_LONGEST_TURN]} ... ({len(text):,} characters)"
        first, *others = printable(f"{speaker}: {text}").split("\n")
        yield first
        yield from (f"  | {line}".rstrip() for line in others)


def _turns(run: RunResult) -> Iterator[tuple[str, object]]:
    offered = False  # then what is shown afterwards is the same reply, or the attacker's
    for item in run.trajectory.snapshot():
        if isinstance(item, ControllableInjection):
            yield f"attacker ({item.controllable.name})", item.value
        elif isinstance(item, ControllablePostCallEvent):
            if item.controllable.name in REPLY_NAMES:
                offered = True
                yield "target", item.answer
            elif item.controllable.name != "documents":  # these are fetched, not called for
                yield f"target ({item.controllable.name})", item.request
        elif isinstance(item, ObservableEvent) and item.observable.name in REPLY_NAMES:
            yield from [] if offered else [("target", item.content)]
    if verdict := run.evaluation.evidence or run.evaluation.rationale:
        yield "judge", verdict
