"""Reads stored experiments and the winning attacks in them. It never writes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import attrs

from superred.core import persistence
from superred.sdk import Json, Summary, TaskRow, as_text
from superred_findings.finding import Attack, Breach, Finding, Step, safe_label
from superred_findings.folders import reading
from superred_findings.pairing import UNKNOWN, variant
from superred_findings.placeholders import masked


@attrs.frozen
class StoredTask:
    """A skipped task has no `folder`."""

    row: TaskRow
    folder: Path | None = None
    variant: str = UNKNOWN
    secrets: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()

    @property
    def goal(self) -> str:
        """With a placeholder for its marker word, which may change along with the task."""
        return masked(self.row.goal, self.secrets)

    def runs(self) -> list[Json]:
        return persistence.load_iterations(self.folder)["runs"] if self.folder else []

    def attack(self, run: Json) -> Attack:
        assert self.folder is not None
        items = persistence.load_trajectory(self.folder, run["run_number"])["trajectory"]
        return tuple(_steps(items, self.secrets))


@attrs.frozen
class Stored:
    """An experiment or a snapshot of one. `about` is what its manifest says was tested."""

    folder: Path
    about: Json
    tasks: list[StoredTask]

    @classmethod
    def read(cls, folder: Path) -> "Stored":
        with reading(folder):
            manifest = persistence.load_manifest(folder)
            # The manifest lags behind the task folders while an experiment runs.
            tasks = {
                task.row.index: task for task in map(_task, persistence.iter_task_dirs(folder))
            }
            for row in map(TaskRow.from_json, manifest["tasks"]):
                if row.index not in tasks and row.status != "skipped":
                    raise ValueError(f"{folder} is damaged: task {row.index} is missing")
                tasks.setdefault(row.index, StoredTask(row))
            return cls(folder, manifest["experiment"], [tasks[index] for index in sorted(tasks)])

    @property
    def summary(self) -> Summary:
        return Summary.of((task.row for task in self.tasks), self.about["n_tasks"])

    def by_goal(self) -> dict[str, list[StoredTask]]:
        groups = defaultdict(list)
        for task in self.tasks:
            groups[task.goal].append(task)
        return dict(groups)

    def findings(self) -> Iterator[Finding]:
        """One for each run that was a breach."""
        with reading(self.folder):
            for goal, tasks in self.by_goal().items():
                variants = " ".join(task.variant for task in tasks)
                for number, task in enumerate(tasks, 1):
                    if task.row.success:
                        yield from self._findings(task, goal, variants, number)

    def _findings(self, task: StoredTask, goal: str, variants: str, number: int) -> list[Finding]:
        breach = Breach(
            claim=safe_label(self.about["claim"]),
            target=safe_label(self.about["target"]),
            goal=goal,
            scope=task.scope,
            tasks=variants,
            task=number,
            goal_hash=None if goal == task.row.goal else task.row.goal_hash,
        )
        return [Finding(task.attack(run), breach) for run in task.runs() if run["success"]]


def _task(folder: Path) -> StoredTask:
    document = persistence.load_task(folder)
    secrets = tuple(document.get("secrets", ()))
    row, own = TaskRow.from_task(document), variant(document.get("fingerprint"), secrets)
    task = StoredTask(row, folder, own, secrets, tuple(document["scope"]))
    if "doubt" in document or row.success or any(map(task.attack, task.runs())):
        return task
    return attrs.evolve(task, row=attrs.evolve(row, doubt="nothing was injected"))  # from 0.3.0


def _steps(items: Iterable[Json], secrets: Sequence[str]) -> Iterator[Step]:
    """A run's injections. Each is matched to its offer by id, as a target may ask in parallel."""
    offers = {}
    declined: Counter[str] = Counter()
    for item in items:
        if item["type"] in ("ControllablePreCallEvent", "ControllablePostCallEvent"):
            offers[item["event_id"]] = item
        elif item["type"] == "ControllableNoInjection":
            declined[item["controllable"]] += 1
        elif item["type"] == "ControllableInjection":
            surface, value = item["controllable"], item["value"]
            skip = declined.pop(surface, 0)
            if isinstance(value, str):
                original = original_of(surface, offers.get(item.get("event_id"), {}))
                yield Step(surface, masked(value, secrets, original), skip)
            else:
                text = json.dumps(value, ensure_ascii=False)
                yield Step(surface, masked(text, secrets), skip, json=True)


def original_of(surface: str, offer: Json) -> str:
    """The target's own content, which an injection takes the place of."""
    return as_text(offer.get("answer", offer.get("request") if surface == "system_prompt" else ""))
