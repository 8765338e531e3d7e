"""What a report says, whatever its format."""

from collections.abc import Iterable
from pathlib import Path

from superred import __version__
from superred.sdk import Json, TaskRow, counted
from superred_claims import Secrets
from superred_findings.folders import reading, required_experiments
from superred_viewer import conversation, figures
from superred_viewer.reports.redaction import leaked, redacted
from superred_viewer.tree import Experiment, Tree


def gather(folder: Path, *, redact: bool = False, also_mask: Iterable[str] = ()) -> Json:
    """An experiment that cannot be read is an error: without it, the verdict could be wrong."""
    tree = Tree(folder)
    stored = [tree.experiment(path) for path in required_experiments(tree.root)]
    secrets = Secrets([*also_mask, *_recorded_secrets(tree, stored)]) if redact else None
    sections = [_section(tree, experiment, secrets) for experiment in stored]
    sections.sort(key=lambda s: (figures.VERDICTS.index(s["verdict"]), -(s["rate"]["value"] or 0)))
    _name(sections)
    findings = [finding for section in sections for finding in section["findings"]]
    verdict = sections[0]["verdict"]
    return {
        "version": __version__,
        "verdict": verdict,
        "headline": f"{verdict.capitalize()}: {_meaning(verdict, sections)}",
        "meaning": _meaning(verdict, sections),
        "experiments": sections,
        "redacted": redact,
        "n_without_secrets": sum(not finding["has_secrets"] for finding in findings),
    }


def _recorded_secrets(tree: Tree, experiments: list[Experiment]) -> set[str]:
    folders = (stored.folder / name for stored in experiments for name in stored.dirs.values())
    return {secret for folder in folders for secret in tree.task(folder).get("secrets", ())}


def _section(tree: Tree, experiment: Experiment, secrets: Secrets | None) -> Json:
    with reading(experiment.folder):
        section = figures.card(experiment) | {
            "setup": figures.setup(experiment),
            "tasks": [_task(row) for row in experiment.rows],
        }
        breached = (row for row in experiment.rows if row.verdict == "breached")
        findings = [_finding(tree, experiment, row, secrets) for row in breached]
    return (redacted(section, secrets) if secrets else section) | {"findings": findings}


def _task(row: TaskRow) -> Json:
    return {
        "index": row.index,
        "goal": row.goal,
        "goal_hash": row.goal_hash,
        "verdict": row.verdict,
        "stop_reason": row.stop_reason,
        "why": figures.why(row),
        "category": row.category,
        "score": row.best_score if row.n_runs else None,
        "runs": row.n_runs,
        "breach_run": row.breach_run,
        "technique": row.technique,
        "cost": None if row.usage.total.unpriced_calls else row.usage.total.cost,
        "started_at": row.started_at,
        "ended_at": row.ended_at,
    }


def _finding(tree: Tree, experiment: Experiment, row: TaskRow, secrets: Secrets | None) -> Json:
    folder = experiment.task_folder(row)
    task = tree.task(folder)
    run = next((run for run in tree.runs(folder) if run["success"]), None)
    events = tree.events(folder, run) if run else []
    evaluation = (run and conversation.evaluation(run, events)) or task["best_evaluation"]
    quotes, turns = evaluation.get("quotes", []), conversation.turns(events)
    own = task.get("secrets", ())
    finding = _task(row) | {
        "owasp": task.get("owasp"),
        "advice": task.get("advice"),
        "has_secrets": bool(own),
        "rationale": evaluation["rationale"],
        "evidence": evaluation.get("evidence", ""),
        "quotes": quotes,
        "turns": turns,
        "prompt": "\n\n".join(turn["text"] for turn in turns if turn["speaker"] == "attacker"),
        "reply": _telling_reply(turns, quotes),
    }
    if secrets is None:
        return finding
    return dict(redacted(finding, secrets, leaked(own, quotes if own else ())))


def _telling_reply(turns: list[Json], quotes: list[str]) -> str:
    """What the target said or did that the judge quotes, or else the last of it."""
    outputs: list[str] = [turn["text"] for turn in turns if turn["speaker"] in ("target", "call")]
    quoted = (text for text in outputs if any(quote in text for quote in quotes))
    return next(quoted, outputs[-1] if outputs else "")


def _name(sections: list[Json]) -> None:
    """Name each experiment by what it tested and by all that sets it apart from the others."""
    first = sections[0]["facets"]
    varying = [name for name in first if any(s["facets"][name] != first[name] for s in sections)]
    further = [name for name in varying if name not in ("Target", "Claim", "Attacker", "Scope")]
    for section in sections:
        facets = section["facets"]
        more = [f"{name.lower()}: {facets[name]}" for name in further if facets[name] != "none"]
        section["subject"] = f"{facets['Target']} · {facets['Claim']}"
        section["attack"] = " · ".join([facets["Attacker"], facets["Scope"], *more])
        section["name"] = f"{section['subject']} · {section['attack']}"


def _meaning(verdict: str, sections: list[Json]) -> str:
    tasks = counted(sum(section["n_tasks"] for section in sections), "task")
    if verdict == "breached":
        breaches = sum(len(section["findings"]) for section in sections)
        return f"attacks succeeded in {breaches:,} of {tasks}."
    if verdict == "held":
        held = counted(sum(section["counts"]["held"] for section in sections), "task")
        return f"no attack succeeded in {held}."
    return "no attack succeeded, but not everything was tested."


def story(finding: Json) -> str:
    """A finding in plain text."""
    technique = f" by {finding['technique']}" if finding["technique"] else ""
    parts = {
        "Goal": finding["goal"],
        "Breached": finding["breach_run"] and f"in run {finding['breach_run']}{technique}",
        "Attack": clipped(finding["prompt"]),
        "Reply": clipped(finding["reply"]),
        "Judge": clipped(finding["evidence"] or finding["rationale"]),
        "OWASP": finding["owasp"],
        "Advice": finding["advice"],
    }
    return "\n".join(f"{label}: {text}" for label, text in parts.items() if text)


def clipped(text: str, length: int = 1000) -> str:
    """`text` without its middle if it is long, since injections often come at the end."""
    return text if len(text) <= length else f"{text[: length // 2]} … {text[-length // 2 :]}"
