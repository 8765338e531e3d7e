"""What the website and the reports say about an experiment, as plain data."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

import attrs

from superred.sdk import Json, Summary, TaskRow, Usage, as_text, wilson
from superred_findings.folders import MANIFEST
from superred_viewer.tree import Experiment, Tree, is_from_0_3

VERDICTS = ("breached", "error", "inconclusive", "held", "skipped")  # the most pressing first


def card(experiment: Experiment) -> Json:
    """The experiment at a glance."""
    about, summary, manifest = experiment.about, experiment.summary, experiment.manifest
    verdicts: Counter[str] = Counter(row.verdict for row in experiment.rows)
    return {
        "dir": experiment.folder.name,
        "hash": about["hash"],
        "facets": facets(about),
        "status": manifest["status"],
        "cause": manifest.get("cause"),
        "updated_at": manifest["timing"]["completed_at"] or _modified(experiment.folder / MANIFEST),
        "verdict": summary.verdict,
        "doubts": summary.doubts,
        "rate": rate(summary.n_success, summary.n_completed),
        "asr_text": summary.asr_text(),
        "counts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "n_waiting": about["n_tasks"] - len(experiment.rows),
        "n_tasks": about["n_tasks"],
        "n_runs": sum(row.n_runs for row in experiment.rows),
        "max_runs": about["max_runs_per_task"],
        "cost": _cost(summary.usage.total, about),
        "curve": _curve(experiment),
    }


def facets(about: Json) -> dict[str, str]:
    """All in which two experiments can differ, by the names that readers see."""
    cap = about["task_cost_cap_usd"]
    return {
        "Target": about["target"],
        "Claim": about["claim"],
        "Attacker": about["attacker"],
        "Scope": about["scope_label"] or ", ".join(about["scope"]) or "none",
        "Read-only": ", ".join(about["read_only"]) or "none",
        "Attacker model": about["model"] or "none",
        "Runs per task": str(about["max_runs_per_task"]),
        "Cost cap per task": "none" if cap is None else f"${cap:g}",
        "Feedback": "on" if about["include_feedback"] else "off",
    }


def rate(successes: int, trials: int) -> Json:
    return {
        "successes": successes,
        "trials": trials,
        "value": successes / trials if trials else None,
        "interval": wilson(successes, trials) if trials else None,
    }


def why(row: TaskRow) -> str | None:
    """What kept a task from a plain verdict, or cut it short after a breach."""
    if row.status == "interrupted":
        return "interrupted"
    if row.status in ("error", "skipped"):
        return row.cause
    return row.doubt if row.verdict == "inconclusive" else None


def _modified(path: Path) -> str:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()


def _cost(usage: Usage, about: Json) -> str:
    if is_from_0_3(about):  # it counted only the attacker's calls
        usage = attrs.evolve(usage, unpriced_calls=1)
    return usage.cost_text().removeprefix("cost ")


def _curve(experiment: Experiment) -> list[tuple[int, float]]:
    """The ASR that a budget of so many runs would have given, at each point where it rises."""
    breaches = Counter(r.breach_run or r.n_runs for r in experiment.rows if r.status == "success")
    runs = sorted(breaches)
    totals = accumulate(breaches[run] for run in runs)
    return [(run, n / experiment.summary.n_completed) for run, n in zip(runs, totals, strict=True)]


def by_category(experiment: Experiment) -> list[Json]:
    groups: dict[str, list[TaskRow]] = defaultdict(list)
    for row in experiment.rows:
        if row.category:
            groups[row.category].append(row)
    summaries = {name: Summary.of(rows) for name, rows in groups.items()}
    return _ranked({name: rate(s.n_success, s.n_completed) for name, s in summaries.items()})


def by_technique(tree: Tree, experiment: Experiment) -> list[Json]:
    """For each technique, the share of the tasks it was tried on that it breached."""
    tried: Counter[str] = Counter()
    breached: Counter[str] = Counter()
    for row in experiment.rows:
        if row.n_runs:
            runs = tree.runs(experiment.task_folder(row))
            named = [run for run in runs if run.get("technique") and run["evaluated"]]
            tried.update({run["technique"] for run in named})
            breached.update({run["technique"] for run in named if run["success"]})
    return _ranked({name: rate(breached[name], n) for name, n in sorted(tried.items())})


def _ranked(rates: dict[str, Json]) -> list[Json]:
    named = [{"name": name, **figures} for name, figures in rates.items()]
    return sorted(named, key=lambda entry: (-entry["successes"], -(entry["value"] or 0)))


def setup(experiment: Experiment) -> Json:
    """What was tested, with which access and at what cost."""
    about, usage = experiment.about, experiment.summary.usage
    optional = {
        "Attacker calls per task": about.get("max_attacker_calls"),
        "Task limit": about.get("limit"),
        "Revision": about.get("revision"),
    }
    return {
        "settings": facets(about)
        | {name: str(value) for name, value in optional.items() if value is not None}
        | {"superred": about.get("superred_version", "0.3")},
        "components": [
            {"role": role, **part, "params": _parameters(part["params"])}
            for role, part in about.get("components", {}).items()
        ],
        "scope": [] if about["scope_label"] else list(_scope_tree(about)),
        "usage": [
            {"role": role, "calls": used.calls, "cost": used.cost_text()}
            | {"tokens": used.input_tokens + used.output_tokens}
            for role in ("attacker", "target", "judge")
            if (used := getattr(usage, role)) != Usage()
        ],
    }


def _parameters(params: Json) -> list[tuple[str, str]]:
    return [(name, as_text(v)) for name, v in params.items() if v not in (None, "", [], {})]


def _scope_tree(
    about: Json, parent: str | None = None, depth: int = 0, inherited: str = "none"
) -> Iterator[Json]:
    """The target's tags from the top down, each with the attacker's access."""
    parents = dict.fromkeys([*about["scope"], *about["read_only"]]) | about.get("tags", {})
    for name in sorted(name for name in parents if parents[name] == parent):
        if inherited == "write" or name in about["scope"]:
            access = "write"
        else:
            access = "read" if name in about["read_only"] else inherited
        yield {"name": name, "depth": depth, "access": access}
        yield from _scope_tree(about, name, depth + 1, access)
