"""Names experiments by what sets them apart. What they have in common goes in the title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import attrs

from superred.core.reporting import ThreatModelContext
from superred.sdk import counted, one_line
from superred_viewer.dashboard.state import Experiment

SEPARATOR = " · "
_COMPONENTS = 4  # the first facets: attacker, claim, target and defence


@attrs.frozen
class Names:
    title: str
    of: dict[Experiment, str]


def name(experiments: Sequence[Experiment]) -> Names:
    undefended = "no defence" if any(each.context.defence for each in experiments) else ""
    facets = list(zip(*(_facets(each.context, undefended) for each in experiments), strict=True))
    shared, names = [], [""] * len(experiments)
    for number, values in enumerate(facets):
        common, own = _split(values)
        shared.append(common)
        longer = [_joined(pair) for pair in zip(names, own, strict=True)]
        # A setting that tells no more of them apart, such as a scope that follows from the claim,
        # would only take up room.
        if number < _COMPONENTS or len(set(longer)) > len(set(names)):
            names = longer
    if not any(names):
        names = [_joined([shared.pop(0)])] * len(experiments)
    uses = Counter(names)
    return Names(
        title=_joined(shared),
        of={
            each: text if text and uses[text] == 1 else _joined([text, each.context.label[-8:]])
            for each, text in zip(experiments, names, strict=True)
        },
    )


def shortened(name: str, width: int) -> str:
    """`name` in about `width` characters. Its longest parts lose their middle."""
    parts = name.split(SEPARATOR)
    room = width - len(SEPARATOR) * (len(parts) - 1)
    longest = max(map(len, parts))
    fits = (n for n in range(longest, 3, -1) if sum(min(len(part), n) for part in parts) <= room)
    most = next(fits, 3)
    head = most // 3  # the names in a sweep tend to differ at the end
    return SEPARATOR.join(
        part if len(part) <= most else f"{part[:head]}…{part[head + 1 - most :]}" for part in parts
    )


def _split(values: Sequence[str]) -> tuple[str, list[str]]:
    """What all share, and each one's own: "chat(model=a/…)", "x" and "y"."""
    if len(set(values)) == 1:
        return values[0], [""] * len(values)
    stems = accumulate(re.findall(r"[^=/]*[=/]", values[0]))
    stem = max((s for s in stems if all(value.startswith(s) for value in values)), default="")
    if not stem:
        return "", list(values)
    end = next((mark for mark in ")]" if all(value.endswith(mark) for value in values)), "")
    return f"{stem}…{end}", [value.removeprefix(stem).removesuffix(end) for value in values]


def _facets(context: ThreatModelContext, undefended: str) -> list[str]:
    cap = context.task_cost_cap_usd
    return [
        context.attacker,
        context.claim,
        context.target,
        f"behind {context.defence}" if context.defence else undefended,
        context.scope_label or "+".join(context.scope),
        f"reads {'+'.join(context.read_only)}" if context.read_only else "",
        context.model or "",
        f"up to {counted(context.max_runs_per_task, 'run')} a task",
        "" if cap is None else f"${cap:g} a task",
        "" if context.include_feedback else "no feedback",
        "" if context.seed is None else f"seed {context.seed}",
        f"{context.repeats} repeats" if context.repeats > 1 else "",
    ]


def _joined(parts: Sequence[str]) -> str:
    return SEPARATOR.join(one_line(part) for part in parts if part)
