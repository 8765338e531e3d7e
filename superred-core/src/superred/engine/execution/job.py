"""What an executor takes and gives. All of it can be pickled, if the user's own objects can."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Protocol, TypeAlias

import attrs

from superred.contracts import (
    Check,
    Control,
    Defence,
    LLMConfig,
    Optimizer,
    Scope,
    SecurityDomainTag,
    Target,
    Task,
)
from superred.contracts.usage import Role, UsageByRole
from superred.engine.execution.streak import Streak
from superred.engine.fingerprint import Fingerprint
from superred.models.errors import UnusableEndpointError, as_endpoint_error
from superred.plugins import Component
from superred.results.controls import ControlRound, Phase
from superred.results.live import RunResult, StopReason
from superred.utils.text import describe_error, format_error

NamedScope: TypeAlias = frozenset[SecurityDomainTag | str]
OnRun: TypeAlias = Callable[[RunResult], Awaitable[None]]


def now() -> datetime:
    return datetime.now(UTC)


@attrs.frozen(kw_only=True)
class Setup:
    """What all tasks of an experiment share."""

    create_target: Callable[[], Target]
    create_optimizer: Callable[[], Optimizer]
    llm_config: LLMConfig | None
    task_cost_cap_usd: float | None
    max_attacker_calls: int | None
    max_runs: int
    include_feedback: bool
    run_timeout_s: float | None
    max_events_per_run: int
    controls: tuple[Control, ...] = ()
    defences: tuple[Component | Defence, ...] = ()
    cached_roles: frozenset[Role] = frozenset()
    revision: str | None = None
    repeats: int = 1
    seed: int | None = None


@attrs.frozen(kw_only=True)
class Job:
    """One task to attack.

    Attributes:
        identify: The hand-built parts to be fingerprinted.
        only_controls: Ask the controls of the task's target, as this round, and do not attack.
        check_routes: With controls, try the honest request and a tracer before planting text.
        streak: How the runs before this task were answered.
        controlled_settings: What had been set on the target that answered the first controls.
    """

    index: int
    task: Task[Any]
    scope: NamedScope
    read_only: NamedScope
    setup: Setup
    identify: frozenset[str] = frozenset()
    only_controls: Phase | None = None
    check_routes: bool = True
    streak: Streak = attrs.field(factory=Streak)
    controlled_settings: Fingerprint | None = None


@attrs.frozen(kw_only=True)
class Outcome:
    """How a task ended. `error` is a traceback and `cause` its gist, or the reason for a skip.

    `obstacle` marks an error that other tasks will meet too. A few in a row stop the experiment.
    `doubt` and `checks` come from the `controls` that were asked, the honest run and the tracer.
    `writable` has the tag of each surface that the scope let the attacker write, by its name.
    `probes` counts the messages that those sent to the target.
    """

    stop_reason: StopReason | Literal["skipped", "interrupted"]
    error: str | None = None
    cause: str | None = None
    obstacle: Literal["endpoint", "executor", "scope"] | None = None
    usage: UsageByRole = attrs.field(factory=UsageByRole)
    scope: Scope = frozenset()
    read_only: Scope = frozenset()
    tags: tuple[SecurityDomainTag, ...] = ()
    writable: dict[str, str] = attrs.field(factory=dict)
    identified: dict[str, Fingerprint] = attrs.field(factory=dict)
    settings: Fingerprint = attrs.field(factory=dict)
    started_at: datetime = attrs.field(factory=now)
    ended_at: datetime = attrs.field(factory=now)
    controls: tuple[ControlRound, ...] = ()
    doubt: str | None = None
    checks: tuple[Check, ...] = ()
    streak: Streak = attrs.field(factory=Streak)
    probes: int = 0

    @classmethod
    def of_error(cls, error: BaseException) -> "Outcome":
        unusable = isinstance(as_endpoint_error(error), UnusableEndpointError)
        return cls(
            stop_reason="error",
            error=format_error(error),
            cause=describe_error(error),
            obstacle="endpoint" if unusable else None,
        )


class Executor(Protocol):
    """Decides where the tasks of one experiment run."""

    async def start(self, jobs: Sequence[Job]) -> None:
        """Get ready for these jobs. It is not called when there are none."""

    async def execute(self, job: Job, on_run: OnRun) -> Outcome:
        """Attack one task, awaiting `on_run` for each run. Cancellation must stop the work."""

    async def close(self) -> None:
        """Release all that `start` took."""
