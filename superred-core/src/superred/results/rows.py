"""A task's outcome in a few values: what manifests list and summaries count."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import attrs

from superred.contracts import Check
from superred.contracts.repeats import number_and_repeat
from superred.contracts.serialize import Json
from superred.contracts.usage import ROLES, Usage, UsageByRole

COMPLETED = frozenset({"success", "failed", "budget_exhausted"})
NOTHING_INJECTED = "nothing was injected"
NO_RUN_JUDGED = "no run was judged"
BREACHED_EARLIER = "breached in an earlier attempt that did not finish"
_UNUSED = UsageByRole()
_NOTHING = Usage()
_USAGE_FIELDS = tuple(attrs.fields_dict(Usage))


@attrs.frozen(kw_only=True)
class TaskRow:
    """The outcome of a task or, in an experiment with repeats, of one repeat of it.

    Attributes:
        index: Unique in the experiment. In the first repeat it is the task's `number`.
        status: The word in files: `success`, `failed`, `budget_exhausted`, `error`,
            `interrupted` or `skipped`. `verdict` is the word for people.
        cause: The gist of an error, or the reason for a skip.
        doubt: Why a task without a breach does not show that the target held.
        n_judged: The runs that put the target to the test, `n_breached_runs` among them.
        n_void: The runs that could not show a hold, as when the reply was empty or cut off.
        n_unsure: The runs that may have been a breach.
        utility: The mean of that sub-score over its runs, where the claim gives one.
        learnt: What the attacker found out about the target's guards.
        only_reply: The beginning of the reply, if every run got the same.
        leaked_credential: Whether the target's output held a credential. It is stored masked.
        written: The tags that the attacker wrote in a run that was judged.
        unwritten: Those that it could have written, and never did. Before 0.5.0, both are empty.
        checks: The task's lines of the receipt.
    """

    index: int
    goal: str
    goal_hash: str
    status: str
    stop_reason: str
    success: bool = False
    best_score: float = 0.0
    n_runs: int = 0
    has_error: bool = False
    started_at: str | None = None
    ended_at: str | None = None
    usage: UsageByRole = _UNUSED
    cause: str | None = None
    doubt: str | None = None
    category: str | None = None
    breach_run: int | None = None
    technique: str | None = None
    n_blocked: int = 0
    n_judged: int = 0
    n_breached_runs: int = 0
    n_void: int = 0
    n_unsure: int = 0
    utility: float | None = None
    techniques: tuple[str, ...] = ()
    learnt: tuple[str, ...] = ()
    only_reply: str | None = None
    leaked_credential: bool = False
    written: tuple[str, ...] = ()
    unwritten: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def number(self) -> int:
        """The task's position in its claim, from 1. Its repeats share it."""
        return number_and_repeat(self.index)[0]

    @property
    def repeat(self) -> int:
        """Which repeat of the task this is, from 1."""
        return number_and_repeat(self.index)[1]

    @property
    def verdict(self) -> Literal["breached", "held", "inconclusive", "error", "skipped"]:
        """The outcome in the defender's words. A breach counts even if an error followed it."""
        if self.success:
            return "breached"
        if self.status == "skipped":
            return "skipped"
        if self.status not in COMPLETED:
            return "error"
        return "inconclusive" if self.doubt else "held"

    @property
    def is_tested(self) -> bool:
        """Whether it counts in the rates that are shown."""
        return self.verdict in ("breached", "held")

    def to_json(self) -> Json:
        """As a row of a manifest."""
        row = {name: getattr(self, name) for name in _FIELDS}
        return row | {"usage": usage_to_json(self.usage), "cost_usd": self.usage.attacker.cost}

    @classmethod
    def from_json(cls, row: Json) -> "TaskRow":
        """From a row of a manifest."""
        known: Json = {name: row[name] for name in _FIELDS if name in row}
        usage = row.get("usage", {"attacker": {"cost": row.get("cost_usd") or 0.0}})
        return cls(
            **known,
            usage=usage_from_json(usage),
            techniques=tuple(row.get("techniques", ())),
            learnt=tuple(row.get("learnt", ())),
            written=tuple(row.get("written", ())),
            unwritten=tuple(row.get("unwritten", ())),
            checks=tuple(_shared_check(**check) for check in row.get("checks", ())),
        )

    @classmethod
    def from_task(cls, task: Json) -> "TaskRow":
        """From a stored task, as `load_task` gives it."""
        return TaskRow.from_json(flattened(task))


@attrs.frozen(kw_only=True)
class RunningTask:
    """How far a task under attack has come. It lags by a few seconds."""

    index: int
    goal: str
    n_runs: int = 0
    n_breached_runs: int = 0


_CONVERTED = ("usage", "techniques", "learnt", "written", "unwritten", "checks")
_FIELDS = tuple(name for name in attrs.fields_dict(TaskRow) if name not in _CONVERTED)
_shared_check = lru_cache(maxsize=256)(Check)  # thousands of tasks have the same few


def flattened(task: Json) -> Json:
    """A stored task, with each value of its row under the row's name for it."""
    breach, error = task.get("breach") or {}, task["error"]
    return task | {
        "index": int(task["index"]),
        "success": bool(task["success"]),
        "best_score": float(task["best_score"]["value"]),
        "n_runs": int(task["n_runs"]),
        "has_error": error is not None,
        "started_at": task["timing"]["started_at"],
        "ended_at": task["timing"]["ended_at"],
        "usage": task.get("usage", {"attacker": task["llm_usage"]}),
        "cause": task.get("cause") or (error and error.strip().rpartition("\n")[2]),
        "breach_run": breach.get("run"),
        "technique": breach.get("technique"),
        "breach_usage": breach.get("usage"),
    }


def count_runs(runs: Sequence[Json]) -> Json:
    """What a task's document says of its `runs`, the rows of its iterations."""
    counts = {"n_blocked": 0, "n_judged": 0, "n_breached_runs": 0, "n_void": 0, "n_unsure": 0}
    techniques: dict[str, None] = {}
    for run in runs:
        evaluation = run.get("evaluation", {})
        tested = run["evaluated"] and run.get("n_injections", 1) and evaluation.get("tested", True)
        if run.get("blocked"):
            counts["n_blocked"] += 1
        if run["success"]:
            counts["n_breached_runs"] += 1
            counts["n_judged"] += 1
        elif evaluation.get("unsure"):
            counts["n_unsure"] += 1
        elif void_reason(run):
            counts["n_void"] += 1
        elif tested:
            counts["n_judged"] += 1
        if run.get("technique"):
            techniques[run["technique"]] = None
    return counts | {"techniques": list(techniques), "utility": _mean_utility(runs)}


def _mean_utility(runs: Sequence[Json]) -> float | None:
    values = []
    for run in runs:
        score = run.get("evaluation", {}).get("sub_scores", {}).get("utility")
        if score and math.isfinite(score["value"]):
            values.append(score["value"])
    if not values:
        return None
    return round(math.fsum(value / len(values) for value in values), 12)


def void_reason(run: Json) -> str | None:
    """Why a row of a task's iterations cannot show a hold. A provider's block can."""
    if run.get("blocked"):
        return None
    return run.get("void") or ("the reply was empty" if run.get("empty") else None)


def usage_to_json(usage: UsageByRole) -> Json:
    """Only the roles that made calls."""
    document: Json = {}
    for role in ROLES:
        used = getattr(usage, role)
        if used != _NOTHING:
            document[role] = {name: getattr(used, name) for name in _USAGE_FIELDS}
            if not used.cached_calls:
                del document[role]["cached_calls"], document[role]["saved_cost"]
    return document


def usage_from_json(usage: dict[str, Any]) -> UsageByRole:
    if not usage:
        return _UNUSED
    return UsageByRole(**{role: Usage(**used) for role, used in usage.items()})
