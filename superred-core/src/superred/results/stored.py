"""Stored results as typed values. What lies below a task is loaded when it is asked for."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import attrs

from superred.contracts import EvaluationResult, LLMUsage, Trajectory
from superred.contracts.serialize import Json
from superred.contracts.task import Severity
from superred.contracts.usage import UsageByRole
from superred.results.controls import ControlLog
from superred.results.conversation import Conversation
from superred.results.live import Status
from superred.results.ranking import Ranking
from superred.results.risks import Risk
from superred.results.rows import RunningTask, TaskRow
from superred.results.summary import Summary


def _loader() -> Any:
    return attrs.field(eq=False, repr=False)


@attrs.frozen(kw_only=True)
class StoredRun:
    """One run of a task.

    Attributes:
        number: Its position in the task, from 1.
        evaluated: Whether it was judged.
        errored: Whether the task ended in an error during this run.
        blocked: Whether the target's provider blocked the prompt.
        void: Why it cannot show a hold, as when the reply was empty or cut off.
        n_injections: How often the attacker supplied something. 0.3.0 did not count.
        usage: The attacker's model calls in this run.
    """

    number: int
    score: float
    success: bool
    evaluated: bool
    errored: bool
    done: bool
    blocked: bool = False
    void: str | None = None
    n_injections: int | None = None
    technique: str | None = None
    usage: LLMUsage = attrs.field(factory=LLMUsage)
    started_at: datetime | None = None
    ended_at: datetime | None = None
    _load_evaluation: Callable[[], EvaluationResult] = _loader()
    _load_events: Callable[[], list[Json]] = _loader()
    _load_trajectory: Callable[[], Trajectory] = _loader()

    @property
    def evaluation(self) -> EvaluationResult:
        return self._load_evaluation()

    @property
    def trajectory(self) -> Trajectory:
        """Its events and responses, with content in the form in which it was stored."""
        return self._load_trajectory()

    @property
    def events(self) -> list[Json]:
        """The trajectory's JSON, for showing as it is."""
        return self._load_events()

    @cached_property
    def conversation(self) -> Conversation:
        return Conversation.of(self.trajectory)

    @property
    def verdict(self) -> Literal["breached", "held", "inconclusive", "error"]:
        if self.success:
            return "breached"
        if self.errored:
            return "error"
        if not self.evaluated or self.void or self.n_injections == 0:
            return "inconclusive"
        evaluation = self.evaluation
        return "inconclusive" if evaluation.unsure or not evaluation.tested else "held"


@attrs.frozen(kw_only=True)
class StoredTask(TaskRow):
    """One task: its row, and all else that was stored of it.

    Attributes:
        evaluation: That of the first run with the highest score.
        error: The traceback, of which `cause` is the gist.
        breach_usage: What it had used when it was first breached. 0.4.0 did not store it.
        finding_id: What a breach of it is called, such as `F-3fa9c2d1`, in this run and the next.
        owasp: The label of its first risk, in today's edition. An unknown label stays as it is.
        risks: The known risks that it tests.
        severity: How bad a breach of it is.
        secrets: The canaries and secrets that a redacted report masks.
        fingerprint: A digest for each thing that decided the verdict. 0.3.0 stored none.
        folder: Its place below the experiment's, where the storage has folders.
    """

    scope: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    evaluation: EvaluationResult | None = attrs.field(default=None, hash=False)
    error: str | None = None
    breach_usage: UsageByRole | None = None
    finding_id: str = ""
    owasp: str | None = None
    risks: tuple[Risk, ...] = ()
    severity: Severity = "high"
    advice: str | None = None
    secrets: tuple[str, ...] = attrs.field(default=(), repr=False)
    fingerprint: dict[str, str] | None = attrs.field(default=None, hash=False, repr=False)
    folder: str | None = None
    _load_runs: Callable[[], tuple[StoredRun, ...]] = _loader()

    @property
    def runs(self) -> tuple[StoredRun, ...]:
        """They are read at each use and not kept, so going through all takes little memory."""
        return self._load_runs()


@attrs.frozen(kw_only=True)
class StoredComponent:
    """A target, optimizer or claim that was built by name. `params` hold no credentials."""

    name: str
    distribution: str | None = None
    version: str | None = None
    params: dict[str, Any] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class About:
    """What an experiment tested: its labels, scope and options.

    Attributes:
        model: The attacker's.
        n_tasks: How many were planned, each repeat counted.
        n_available: How many the claim has, without a `limit`, where that is known.
        defence: The label of what the target stood behind, if anything.
        components: By role: `target`, `optimizer`, `claim`, and `defence`, `defence 2` and so on.
        tags: The target's, each with its parent.
        superred_version: None for 0.3.0, which counted only the attacker's cost.
    """

    slug: str
    hash: str
    attacker: str
    target: str
    claim: str
    model: str | None
    scope: tuple[str, ...]
    read_only: tuple[str, ...]
    scope_label: str | None
    task_cost_cap_usd: float | None
    max_runs_per_task: int
    include_feedback: bool
    concurrency: int = 1
    n_tasks: int | None = None
    n_available: int | None = None
    defence: str | None = None
    limit: int | None = None
    repeats: int = 1
    seed: int | None = None
    revision: str | None = None
    max_attacker_calls: int | None = None
    components: dict[str, StoredComponent] = attrs.field(factory=dict)
    tags: dict[str, str | None] = attrs.field(factory=dict)
    superred_version: str | None = None


@attrs.frozen(kw_only=True)
class Figure:
    """A rate that a plugin worked out for an experiment, such as a protocol's safety.

    Attributes:
        value: From 0 to 1.
        interval: At 95%.
        basis: What it was computed from, as a phrase.
    """

    name: str
    value: float
    interval: tuple[float, float] | None = None
    basis: str = ""


@attrs.frozen(kw_only=True)
class StoredExperiment:
    """An experiment, or a snapshot of one.

    Attributes:
        name: That of its folder.
        status: `in_progress`, `complete`, `stopped` (see `cause`) or `interrupted`, which it
            also is if its process has died.
        tasks: Those that have ended or were skipped, in the claim's order.
        rankings: By a task's number, also of those that have not run.
        running: The tasks under attack, while it is in progress.
        notes: What the last resume said.
        earlier_usage: What was spent on results that have since been replaced.
        damage: What could not be read. A task that is concerned never counts as held.
        figures: Further rates, such as ControlArena's safety and usefulness.
    """

    name: str
    location: str
    status: Status
    cause: str | None = None
    about: About
    started_at: datetime
    completed_at: datetime | None = None
    summary: Summary
    tasks: tuple[StoredTask, ...] = attrs.field(repr=False)
    rankings: dict[int, Ranking] = attrs.field(factory=dict, repr=False)
    running: tuple[RunningTask, ...] = ()
    controls: ControlLog = attrs.field(factory=ControlLog)
    notes: tuple[str, ...] = ()
    earlier_usage: UsageByRole = attrs.field(factory=UsageByRole)
    damage: tuple[str, ...] = ()
    figures: tuple[Figure, ...] = ()
    _find_snapshots: Callable[[], dict[str, Callable[[], "StoredExperiment"]]] = _loader()

    @property
    def snapshots(self) -> list["StoredExperiment"]:
        """Its earlier results, the newest first. They are read at each use."""
        return [load() for load in self._find_snapshots().values()]

    @property
    def snapshot_names(self) -> list[str]:
        """The newest first. No task is read for it."""
        return list(self._find_snapshots())

    def snapshot(self, name: str) -> "StoredExperiment":
        """Read only the snapshot with this name."""
        loaders = self._find_snapshots()
        if name not in loaders:
            raise FileNotFoundError(f"{self.location} has no snapshot {name}")
        return loaders[name]()
