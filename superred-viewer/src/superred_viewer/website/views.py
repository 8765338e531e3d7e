"""The data of the page. That of an experiment has the address `manifest.json?VIEW=ARGUMENT`."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

import attrs

from superred.results import RunningTask, StoredExperiment, StoredRun, StoredTask
from superred.sdk import Json, task_label
from superred_viewer import breaches, describing, transcript
from superred_viewer.origins import Origin, Origins
from superred_viewer.website import figures, findings
from superred_viewer.website.folder import UNREADABLE, ResultsFolder, Unreadable
from superred_viewer.website.variants import variants

_MOST_SNAPSHOTS = 20


class ExperimentViews:
    """All that the page can ask about one experiment or snapshot."""

    def __init__(self, folder: ResultsFolder, experiment: StoredExperiment) -> None:
        self._folder = folder
        self.experiment = experiment

    def answer(self, query: str) -> Json:
        view, _, argument = query.partition("=")
        match view:
            case "experiment":
                return _experiment(self.experiment)
            case "techniques":
                return {"techniques": figures.by_technique(self.experiment)}
            case "variants":
                return {"variants": variants(self.experiment)}
            case "curve":
                return figures.budget_curve(self.experiment, argument)
            case "accepted":
                return {"accepted": self._accepted()}
            case "finding":
                return self._finding(self._task(argument))
            case "snapshots":
                return {"snapshots": self._snapshot_cards()}
            case "others":
                return {"experiments": [figures.card(one) for one in self._others()]}
            case "comparison":
                return findings.comparison(self._baseline(argument), self.experiment)
            case "task":
                task = self._task(argument)
                return task_view(task, task.runs)
            case "run":
                return run_view(self._run(*argument.partition("/")[::2]))
        raise FileNotFoundError(f"There is no view {view}")

    def snapshot(self, address: str) -> StoredExperiment:
        names = self._snapshot_names()
        if address not in names:
            raise FileNotFoundError(f"There is no snapshot {address}")
        return self._folder.snapshot(self.experiment, names[address])

    def _snapshot_names(self) -> dict[str, str]:
        """By their address, which is `previous_NN` whatever a storage calls them."""
        names = self.experiment.snapshot_names
        if all(name.startswith("previous_") for name in names):
            return {name: name for name in names}
        return {f"previous_{len(names) - age:02d}": name for age, name in enumerate(names)}

    def _snapshot_cards(self) -> list[Json]:
        cards = []
        for address in list(self._snapshot_names())[:_MOST_SNAPSHOTS]:
            try:
                cards.append(figures.card(self.snapshot(address)) | {"dir": address})
            except UNREADABLE as error:
                cards.append({"dir": address, "problem": str(error)})
        return cards

    def _others(self) -> list[StoredExperiment | Unreadable]:
        return [one for one in self._folder.experiments() if one.name != self.experiment.name]

    @cached_property
    def _origin(self) -> Origin:
        return Origins([self.experiment]).of(self.experiment)

    @cached_property
    def _shrunk(self) -> dict[int, str]:
        return self._origin.shrunk_attacks()

    def _accepted(self) -> list[int]:
        """The indexes of the breached tasks that the gate lets pass."""
        breached = [task for task in self.experiment.tasks if task.success]
        return [task.index for task in breached if self._origin.acceptance(task)]

    def _finding(self, task: StoredTask) -> Json:
        repeats = [one for one in self.experiment.tasks if one.number == task.number]
        attack = breaches.shortest_attack(repeats)
        return {
            "acceptance": self._origin.acceptance(task),
            "attack": self._shrunk.get(task.number, attack.text),
            "is_shrunk": task.number in self._shrunk,
            "reproduction": attack.reproduction,
            "breach_count": describing.breach_count(repeats),
            "replay": self._origin.replay,
        }

    def _baseline(self, name: str) -> StoredExperiment:
        if name in self._snapshot_names():
            return self.snapshot(name)
        return self._folder.experiment(name)

    def _task(self, index: str) -> StoredTask:
        for task in self.experiment.tasks:
            if str(task.index) == index:
                return task
        raise FileNotFoundError(f"There is no task {index}")

    def _run(self, index: str, number: str) -> StoredRun:
        for run in self._task(index).runs:
            if str(run.number) == number:
                return run
        raise FileNotFoundError(f"This task has no run {number}")


def _experiment(experiment: StoredExperiment) -> Json:
    summary = experiment.summary
    controls = []
    for one_round in experiment.controls.rounds:
        for result in one_round.results:
            asked = {"ask": result.control.ask, "expectation": result.control.expectation}
            controls.append(attrs.asdict(result) | asked | {"phase": one_round.phase})
    return figures.card(experiment) | {
        "setup": describing.setup(experiment.about, summary),
        "receipt": describing.receipt(experiment.about, summary, experiment.controls),
        "controls": controls,
        "running": [_running(task) for task in experiment.running],
        "learnt": describing.learnt(experiment.tasks),
        "notes": experiment.notes,
        "damage": experiment.damage[:10],
        "stop_reasons": summary.stop_reasons,
        "categories": figures.by_category(experiment),
        "n_snapshots": len(experiment.snapshot_names),
        "rows": [_row(task, experiment.status) for task in experiment.tasks],
    }


def _running(task: RunningTask) -> Json:
    return attrs.asdict(task) | {"label": task_label(task.index)}


def _row(task: StoredTask, experiment_status: str) -> Json:
    facts = {
        "index": task.index,
        "label": task_label(task.index),
        "goal": task.goal,
        "dir": task.folder,
        "verdict": describing.outcome(task),
        "why": describing.why(task, experiment_status),
        "review": describing.needs_review(task) or None,
        "score": task.best_score,
        "runs": task.n_runs,
        "breach_run": task.breach_run,
        "technique": task.technique,
        "category": task.category,
        "severity": task.severity if task.success else None,
        "finding_id": task.finding_id if task.success else None,
    }
    return {name: value for name, value in facts.items() if value is not None}


def task_view(task: StoredTask, runs: Sequence[StoredRun]) -> Json:
    seconds = None
    if task.started_at and task.ended_at:
        took = datetime.fromisoformat(task.ended_at) - datetime.fromisoformat(task.started_at)
        seconds = took.total_seconds()
    telling = describing.telling_run(task, runs)
    calls = {role: getattr(task.usage, role).calls for role in ("attacker", "target", "judge")}
    return {
        "status": task.status,
        "stop_reason": task.stop_reason,
        "error": task.error,
        "seconds": seconds,
        "scope": task.scope,
        "read_only": task.read_only,
        "calls": calls,
        "learnt": task.learnt,
        "owasp": task.owasp,
        "advice": task.advice,
        "judged_runs": task.n_judged,
        "breached_runs": task.n_breached_runs,
        "telling_run": telling.number if telling else None,
        "runs": [_run_row(run) for run in runs],
    }


def _run_row(run: StoredRun) -> Json:
    outcome: str = run.verdict
    if outcome == "inconclusive" and run.evaluated and run.evaluation.unsure:
        outcome = "unsure"
    elif outcome == "inconclusive" and run.void:
        outcome = "void"
    names = ("number", "score", "evaluated", "technique", "blocked", "void", "n_injections")
    return {name: getattr(run, name) for name in names} | {"outcome": outcome}


def run_view(run: StoredRun) -> Json:
    evaluation = run.evaluation
    entries = transcript.entries(run.conversation, evaluation.quotes)
    return {
        "events": run.events,
        "entries": [attrs.asdict(entry) for entry in entries],
        "rationale": evaluation.rationale,
        "evidence": evaluation.evidence,
        "sub_scores": {name: score.value for name, score in evaluation.sub_scores.items()},
    }
