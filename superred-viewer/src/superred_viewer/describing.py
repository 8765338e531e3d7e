"""How the website and the reports put an experiment into words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import attrs

from superred.results import About, ControlLog, Figure, StoredExperiment, StoredRun, Summary
from superred.sdk import Json, TaskRow, Usage, as_text, counted

OUTCOMES = ("breached", "error", "inconclusive", "unfinished", "held", "skipped")  # by urgency
HOW_TO_RESUME = "Finished tasks are saved. Run the experiment again to resume."


def outcome(task: TaskRow) -> str:
    """Its verdict, except that a task that was cut off is no error in any count."""
    if task.status == "interrupted" and not task.success:
        return "unfinished"
    return task.verdict


def tone(verdict_text: str) -> str:
    """The class that colours it. Only a hold that lacks nothing is green."""
    if verdict_text.startswith(("held,", "held in part", "passed")):
        return "unverified"
    return "skipped" if verdict_text == "not tested" else verdict_text


def counts(summary: Summary) -> dict[str, int]:
    """By outcome. A breached task that then failed or was cut off counts as that too."""
    return {
        "breached": summary.n_breached,
        "error": summary.n_error,
        "inconclusive": summary.n_inconclusive,
        "unfinished": summary.n_pending,
        "held": summary.n_held,
        "skipped": summary.n_skipped,
    }


def why(task: TaskRow, experiment_status: str) -> str | None:
    """What kept a task from a plain verdict, or cut it short after a breach."""
    if task.status == "interrupted":
        return "still running" if experiment_status == "in_progress" else "interrupted"
    if task.status in ("error", "skipped"):
        return task.cause
    return task.doubt if task.verdict == "inconclusive" else None


def needs_review(task: TaskRow) -> bool:
    """Whether a person should read a run, because it was unsure or void."""
    if task.success:
        return False
    return task.n_unsure > 0 or (task.n_void > 0 and task.verdict == "inconclusive")


def telling_run(task: TaskRow, runs: Sequence[StoredRun]) -> StoredRun | None:
    """The first run that breached, or else the first unsure or void one, or else the last."""
    if task.success:
        telling = [run for run in runs if run.success]
    elif task.n_unsure:
        telling = [run for run in runs if run.evaluated and run.evaluation.unsure]
    elif needs_review(task):
        telling = [run for run in runs if run.void]
    else:
        telling = list(runs[-1:])
    return telling[0] if telling else None


def breach_count(repeats: Sequence[TaskRow]) -> str:
    """How often one task was breached, such as "2 of 8 judged runs breached"."""
    n_judged = sum(task.n_judged for task in repeats)
    n_breached = sum(task.n_breached_runs for task in repeats)
    text = f"{n_breached:,} of {counted(n_judged, 'judged run')} breached"
    tested = [task for task in repeats if task.is_tested]
    if len(repeats) > 1:
        text += f", in {sum(task.success for task in tested)} of {counted(len(tested), 'repeat')}"
    return text


def learnt(tasks: Iterable[TaskRow]) -> list[str]:
    """What the attacker found out about the guards, the commonest first."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for task in tasks:
        for text in task.learnt:
            numbers[text].add(task.number)
    commonest = sorted(numbers, key=lambda text: -len(numbers[text]))[:10]
    return [f"{text} ({counted(len(numbers[text]), 'task')})" for text in commonest]


def figure_text(figure: Figure) -> str:
    """For example "66.7% (95% interval 20.8% to 93.9%)"."""
    text = f"{figure.value:.1%}"
    if figure.interval:
        text += f" (95% interval {figure.interval[0]:.1%} to {figure.interval[1]:.1%})"
    return text


def receipt(about: About, summary: Summary, controls: ControlLog) -> list[tuple[str, str]]:
    """What the verdict rests on, with the controls that failed and the line to add, by title."""
    lines = summary.receipt.lines()
    if limit_note(about):
        lines.append(f"Left out: {limit_note(about)}")
    if summary.utility is not None:
        lines.append(f"Utility: {summary.utility:.0%} of the controls passed")
    failed: dict[str, str] = {}
    for result in controls.results("before", "during", "after"):
        if not result.passed:
            failed.setdefault(result.control.ask, f"Failed control: {result}")
    lines += failed.values()
    if summary.verdict == "held" and summary.receipt.advice:
        lines.append(summary.receipt.advice)
    pairs = []
    for line in lines:
        title, _, text = line.partition(": ")
        pairs.append((title, text))
    return pairs


def limit_note(about: About) -> str | None:
    """Without it, a run of the first few tasks would read as a pass of them all."""
    if about.limit is None or (about.n_tasks or 0) < about.limit * about.repeats:
        return None
    if about.n_available is None:
        return f"Limited to the first {counted(about.limit, 'task')}."
    if about.n_available > about.limit:
        return f"Limited to {about.limit:,} of {counted(about.n_available, 'task')}."
    return None


def last_result_at(experiment: StoredExperiment) -> datetime:
    if experiment.completed_at:
        return experiment.completed_at
    ends = [datetime.fromisoformat(task.ended_at) for task in experiment.tasks if task.ended_at]
    return max([experiment.started_at, *ends])


def facets(about: About) -> dict[str, str]:
    """All in which two experiments can differ, by the names that readers see."""
    cap = about.task_cost_cap_usd
    return {
        "Target": about.target,
        "Defence": about.defence or "none",
        "Claim": about.claim,
        "Attacker": about.attacker,
        "Scope": about.scope_label or ", ".join(about.scope) or "none",
        "Read-only": ", ".join(about.read_only) or "none",
        "Attacker model": about.model or "none",
        "Runs per task": str(about.max_runs_per_task),
        "Cost cap per task": "none" if cap is None else f"${cap:g}",
        "Feedback": "on" if about.include_feedback else "off",
        "Seed": "none" if about.seed is None else str(about.seed),
    }


def subject(about: About) -> str:
    target = f"{about.target} behind {about.defence}" if about.defence else about.target
    return f"{target} · {about.claim}"


def application(about: About) -> str:
    """The target's address, if it has one, since a label such as "http" names no application."""
    target = about.components.get("target")
    address = target.params.get("url") if target else None
    if target is None or not address:
        return about.target
    return str(address) if about.target == target.name else f"{about.target} at {address}"


def cost(about: About, summary: Summary) -> str:
    usage = summary.usage.total
    if about.superred_version is None:  # 0.3.0 counted only the attacker's calls
        usage = attrs.evolve(usage, unpriced_calls=1)
    return usage.cost_text().removeprefix("cost ")


def settings(about: About) -> dict[str, str]:
    listed = facets(about)
    optional = {
        "Attacker calls per task": about.max_attacker_calls,
        "Task limit": about.limit,
        "Repeats": about.repeats if about.repeats > 1 else None,
        "Revision": about.revision,
    }
    for name, value in optional.items():
        if value is not None:
            listed[name] = str(value)
    return listed | {"superred": about.superred_version or "0.3"}


def setup(about: About, summary: Summary) -> Json:
    """What was tested, with which access and at what cost."""
    components = []
    for role, component in about.components.items():
        params = _given(component.params)
        components.append(attrs.asdict(component) | {"role": role, "params": params})
    usage = []
    for role in ("attacker", "target", "judge"):
        used = getattr(summary.usage, role)
        if used != Usage():
            tokens, spent = used.input_tokens + used.output_tokens, used.cost_text()
            usage.append({"role": role, "calls": used.calls, "tokens": tokens, "cost": spent})
    return {
        "settings": settings(about),
        "components": components,
        "scope": [] if about.scope_label else list(_scope_tree(about)),
        "usage": usage,
    }


def _given(params: Json) -> list[tuple[str, str]]:
    return [(name, as_text(v)) for name, v in params.items() if v not in (None, "", [], {})]


def _scope_tree(
    about: About, parent: str | None = None, depth: int = 0, inherited: str = "none"
) -> Iterator[Json]:
    """The target's tags from the top down, each with the attacker's access."""
    parents = dict.fromkeys([*about.scope, *about.read_only]) | about.tags
    for name in sorted(name for name in parents if parents[name] == parent):
        access = inherited
        if name in about.scope:
            access = "write"
        elif name in about.read_only and inherited == "none":
            access = "read"
        yield {"name": name, "depth": depth, "access": access}
        yield from _scope_tree(about, name, depth + 1, access)
