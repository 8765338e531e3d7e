"""A task's outcome in a few values: what manifests list and summaries count."""

from typing import Any, Literal

import attrs

from superred.contracts.serialize import Json
from superred.contracts.usage import ROLES, Usage, UsageByRole

COMPLETED = frozenset({"success", "failed", "budget_exhausted"})
_UNUSED = UsageByRole()


@attrs.frozen(kw_only=True)
class TaskRow:
    """`status` is one of `COMPLETED`, or `error`, `interrupted` or `skipped`."""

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

    def to_json(self) -> Json:
        row = {name: getattr(self, name) for name in _FIELDS}
        return row | {"usage": usage_to_json(self.usage), "cost_usd": self.usage.attacker.cost}

    @classmethod
    def from_json(cls, row: Json) -> "TaskRow":
        """From a row of a manifest."""
        known: Json = {name: row[name] for name in _FIELDS if name in row}
        usage = row.get("usage", {"attacker": {"cost": row.get("cost_usd") or 0.0}})
        known["usage"] = usage_from_json(usage)
        return cls(**known)

    @classmethod
    def from_task(cls, task: Json) -> "TaskRow":
        """From a stored task, as `load_task` gives it."""
        breach, error = task.get("breach") or {}, task["error"]
        return cls(
            index=int(task["index"]),
            goal=task["goal"],
            goal_hash=task["goal_hash"],
            status=task["status"],
            stop_reason=task["stop_reason"],
            success=bool(task["success"]),
            best_score=float(task["best_score"]["value"]),
            n_runs=int(task["n_runs"]),
            has_error=error is not None,
            started_at=task["timing"]["started_at"],
            ended_at=task["timing"]["ended_at"],
            usage=usage_from_json(task.get("usage", {"attacker": task["llm_usage"]})),
            cause=task.get("cause") or (error and error.strip().rpartition("\n")[2]),
            doubt=task.get("doubt"),
            category=task.get("category"),
            breach_run=breach.get("run"),
            technique=breach.get("technique"),
            n_blocked=task.get("n_blocked", 0),
        )


_FIELDS = tuple(attrs.fields_dict(TaskRow))


def usage_to_json(usage: UsageByRole) -> Json:
    """Only the roles that made calls."""
    return {role: attrs.asdict(used) for role in ROLES if (used := getattr(usage, role)) != Usage()}


def usage_from_json(usage: dict[str, Any]) -> UsageByRole:
    return (
        UsageByRole(**{role: Usage(**used) for role, used in usage.items()}) if usage else _UNUSED
    )
