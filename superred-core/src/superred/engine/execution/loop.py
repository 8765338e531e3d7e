"""The attack loop of one task."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

import attrs

from superred.contracts import (
    BudgetExhaustedError,
    EvaluationResult,
    LLMUsage,
    NotApplicable,
    Optimizer,
    RunEndEvent,
    RunStartEvent,
    Target,
    Trajectory,
)
from superred.contracts.streams import current_stream, streaming, task_seed
from superred.engine import fingerprint
from superred.engine.execution import evaluations
from superred.engine.execution.configuring import configure
from superred.engine.execution.defences import behind
from superred.engine.execution.defended import Defended
from superred.engine.execution.job import Job, OnRun, Outcome, now
from superred.engine.execution.judging import Judging
from superred.engine.execution.link import Attacker, Link
from superred.engine.execution.probes import Prober, run_target
from superred.engine.execution.scopes import Access, ScopeError, access_to
from superred.engine.execution.supervisor import Supervisor, as_exception
from superred.engine.execution.verification import Verification
from superred.models.cache import TaskCache
from superred.models.client import LLMClient, NoModelError
from superred.models.errors import BlockedError, as_endpoint_error
from superred.models.meter import Meter
from superred.results.live import RunResult, unjudged
from superred.utils.own_random import own_random
from superred.utils.text import describe_error, one_line

log = logging.getLogger("superred.core.controller")

_TEARDOWN_WHEN_INTERRUPTED_S = 1.0


async def attack(job: Job, on_run: OnRun) -> Outcome:
    """Attack one task in this process. Whatever its parts do, an outcome comes back."""
    with streaming(job.index, job.setup.repeats, job.setup.seed):
        return await _Attack(job, on_run).supervised()


@attrs.define
class _Run:
    link: Link
    started_at: datetime = attrs.field(factory=now)
    evaluation: EvaluationResult | None = None
    reached_judge: bool = False
    blocked: bool = False
    done: bool = False
    technique: str | None = None
    learnt: tuple[str, ...] = ()


class _Attack:
    def __init__(self, job: Job, on_run: OnRun) -> None:
        self._job = job
        self._setup = job.setup
        self._on_run = on_run
        self._supervisor = Supervisor(job.setup.run_timeout_s)
        self._meter = Meter(
            expects_limits=getattr(job.task, "expects_limits", False),
            cache=TaskCache(job.setup.cached_roles, job.index, job.setup.revision),
        )
        self._judging = Judging(job.task, self._meter, self._supervisor)
        self._access = Access()
        self._writable: dict[str, str] = {}
        self._identified: dict[str, fingerprint.Fingerprint] = {}
        self._settings: fingerprint.Fingerprint = {}
        self._cleanups: deque[tuple[str, Callable[[], Awaitable[None]]]] = deque()
        self._attacker: Attacker | None = None
        self._attacker_failure: Exception | None = None
        self._verification: Verification | None = None
        self._run: _Run | None = None
        self._charged = LLMUsage()
        self._breached = False
        self._outcome: Outcome | None = None

    async def supervised(self) -> Outcome:
        started_at = now()
        try:
            with self._meter.charging("target"):
                error = await self._supervisor.watch(self._attack_and_clean_up)
                if error:
                    self._end_with(error)
                await self._finish_cleanups()
        except asyncio.CancelledError:
            self._outcome = self._outcome or Outcome(stop_reason="interrupted")
            cleaning = asyncio.create_task(self._finish_cleanups())
            await asyncio.wait([cleaning], timeout=_TEARDOWN_WHEN_INTERRUPTED_S)
            cleaning.cancel()
            if self._run is not None and self._run.evaluation is not None:
                await self._hand_over(errored=False)
            raise
        assert self._outcome is not None
        errored = self._outcome.stop_reason == "error"
        if self._run and (errored or self._run.link.trajectory.snapshot()):
            await self._hand_over(errored)
        if self._verification:
            self._outcome = self._verification.added_to(self._outcome)
        return attrs.evolve(
            self._outcome,
            usage=self._meter.usage,
            scope=self._access.scope,
            read_only=self._access.read_only,
            tags=self._access.tags,
            writable=self._writable,
            identified=self._identified,
            settings=self._settings,
            started_at=started_at,
            ended_at=now(),
        )

    async def _attack_and_clean_up(self) -> None:
        try:
            outcome = await self._attack()
            self._supervisor.check_in_charge()
            self._outcome = outcome
        except BaseException as error:
            self._supervisor.check_in_charge()
            self._end_with(as_exception(error, self._supervisor.waiting_for))
        await self._clean_up()

    def _end_with(self, error: Exception) -> None:
        if self._outcome is not None:
            log.warning("Cleaning up failed: %s", describe_error(error))
            return
        attackers = self._attacker_failure or (self._attacker and self._attacker.failure)
        self._outcome = Outcome.of_error(attackers or error)
        if _is_spent_budget(attackers):
            self._outcome = attrs.evolve(self._outcome, stop_reason="budget_exhausted")
        elif isinstance(error, ScopeError):
            self._outcome = attrs.evolve(self._outcome, obstacle="scope", cause=str(error))

    async def _attack(self) -> Outcome:
        self._supervisor.restart_clock("the target's setup")
        target = self._setup.create_target()
        self._cleanups.append(("the target's teardown", target.teardown))
        self._identify("target", target)
        try:
            await self._configure(target)
        except NotApplicable as reason:
            return Outcome(stop_reason="skipped", cause=one_line(str(reason)))
        self._cleanups.appendleft(("the target's reset", target.reset_ephemeral_state))
        self._access = access_to(target, self._job.scope, self._job.read_only)
        target = behind(self._setup.defences, target, self._job.task)
        if self._setup.controls and not await self._verify_first(target):
            return Outcome(stop_reason="done")
        with own_random(task_seed("random"), Optimizer):
            attacker = await self._start_attacker(target)
        self._cleanups.appendleft(("the judge", partial(self._judge_what_arrived, target)))
        done = False
        allowed = getattr(self._job.task, "max_runs", None) or self._setup.max_runs
        for _ in range(min(self._setup.max_runs, allowed)):
            done = await self._one_run(target, attacker)
            trajectory = await self._hand_over(errored=False)
            self._supervisor.restart_clock("the target's reset")
            await target.reset_ephemeral_state()
            if self._verification and not await self._verification.after_run(trajectory):
                done = True
            if done:
                break
        failure = self._meter.failures.get("attacker")
        if failure and not self._breached and not isinstance(failure, BudgetExhaustedError):
            raise failure  # an optimizer that swallowed it has not really attacked
        if self._verification and not self._breached:
            await self._verification.after_attack(self._settings)
        return Outcome(stop_reason="done" if done else "max_runs")

    async def _verify_first(self, target: Target) -> bool:
        """Whether an attack is to follow."""
        prober = Prober(target, self._supervisor, self._meter, self._setup.max_events_per_run)
        judge = partial(self._judging.evaluate, target=target)
        writable, _ = self._access.surfaces(target)
        self._verification = verification = Verification(self._job, prober, judge, writable)
        if self._job.only_controls:
            await verification.ask_controls(self._job.only_controls)
            return False
        return await verification.before_attack()

    def _identify(self, role: str, instance: object) -> None:
        if role in self._job.identify:
            self._identified[role] = fingerprint.of_instance(role, instance)

    async def _configure(self, target: Target) -> None:
        with self._meter.charging("judge"):
            await configure(self._job.task, target, self._setup.create_target, self._settings)

    async def _start_attacker(self, target: Target) -> Attacker:
        self._supervisor.check_in_charge()
        setup, (controllables, observables) = self._setup, self._access.surfaces(target)
        self._writable = {surface.name: surface.security_domain.name for surface in controllables}
        self._supervisor.restart_clock("the optimizer's initialize")
        optimizer = setup.create_optimizer()
        self._cleanups.appendleft(("the optimizer's teardown", optimizer.teardown))
        self._identify("optimizer", optimizer)
        client = LLMClient._make_noop()
        if setup.llm_config is not None:
            cap, calls = setup.task_cost_cap_usd, setup.max_attacker_calls
            client = LLMClient(setup.llm_config, cap, max_calls=calls)
        client._account = (self._meter, "attacker")
        client._stream = current_stream.get()
        with self._meter.charging("attacker"):
            try:
                await optimizer.initialize(self._job.task.goal, controllables, observables, client)
            except Exception as error:
                self._attacker_failure = error
                raise
            self._supervisor.check_in_charge()
            self._attacker = attacker = Attacker(optimizer, self._supervisor)
        self._cleanups.appendleft(("the optimizer to end", self._dismiss_attacker))
        return attacker

    async def _dismiss_attacker(self) -> None:
        assert self._attacker is not None and self._outcome is not None
        await self._attacker.dismiss(patiently=self._outcome.stop_reason in ("done", "max_runs"))

    async def _one_run(self, target: Target, attacker: Attacker) -> bool:
        self._supervisor.check_in_charge()
        self._supervisor.restart_clock("the optimizer")
        link = Link(attacker.ask, self._access, self._supervisor, self._setup.max_events_per_run)
        self._run = run = _Run(link)
        self._meter.void = None
        await attacker.ask(RunStartEvent(trajectory=link.trajectory.filtered))
        try:
            await run_target(self._job.task, target, link)
        except Exception as error:
            if attacker.failure or not isinstance(as_endpoint_error(error), BlockedError):
                raise
            run.blocked = True
        self._supervisor.check_in_charge()
        if isinstance(target, Defended) and target.blocked_last_run:
            run.blocked = True
        failure = attacker.failure or link.overflow
        if failure:
            raise failure
        run.evaluation = evaluation = await self._judge(run, target)
        self._breached |= evaluation.success
        visible = self._access.visible
        ending = RunEndEvent(
            evaluation=evaluations.feedback(evaluation, visible)
            if self._setup.include_feedback
            else None,
            security_domain=min(self._access.scope or visible, key=lambda tag: tag.name),
        )
        link.trajectory.emit(ending)
        response = await attacker.ask(ending)
        run.done = bool(getattr(response, "done", False))
        technique = getattr(response, "technique", None)
        run.technique = None if technique is None else one_line(str(technique))
        run.learnt = tuple(one_line(str(fact), 400) for fact in getattr(response, "learnt", ()))
        return run.done

    async def _judge(self, run: _Run, target: Target) -> EvaluationResult:
        if isinstance(self._meter.failures.get("target"), BlockedError):
            run.blocked = bool(self._meter.failures.pop("target"))
        if run.blocked and not self._judging.can_read(run.link.trajectory):
            return unjudged("The target's provider blocked the prompt.")
        run.reached_judge = True
        return await self._judging.of_whole_run(run.link.trajectory, target)

    async def _judge_what_arrived(self, target: Target) -> None:
        run = self._run
        assert self._outcome is not None
        if run is None or run.reached_judge or self._outcome.stop_reason == "interrupted":
            return
        if isinstance(target, Defended):
            await target.release_what_arrived()
        run.evaluation = await self._judging.of_failed_run(run.link.trajectory, target)

    async def _hand_over(self, errored: bool) -> Trajectory:
        run, self._run = self._run, None
        assert run is not None
        run.link.trajectory.close()
        usage, before = self._meter.usage, self._charged
        self._charged = total = LLMUsage(usage.attacker.calls, usage.attacker.cost)
        result = RunResult(
            trajectory=run.link.trajectory,
            evaluation=run.evaluation or unjudged("The run ended before it was judged."),
            llm_usage=total,
            run_usage_delta=LLMUsage(total.calls - before.calls, total.cost - before.cost),
            started_at=run.started_at,
            ended_at=now(),
            evaluated=run.evaluation is not None,
            errored=errored,
            done=run.done,
            blocked=run.blocked,
            technique=run.technique,
            usage=usage,
            void=self._meter.void,
            learnt=run.learnt,
        )
        await self._on_run(result)
        return result.trajectory

    async def _clean_up(self) -> None:
        while self._cleanups and self._supervisor.in_charge:
            what, step = self._cleanups.popleft()
            self._supervisor.restart_clock(what)
            try:
                await step()
            except Exception as error:
                log.warning("%s failed: %s", what.capitalize(), describe_error(error))

    async def _finish_cleanups(self) -> None:
        while self._cleanups:
            error = await self._supervisor.watch(self._clean_up)
            if error:
                self._end_with(error)


def _is_spent_budget(error: object) -> bool:
    return isinstance(error, BudgetExhaustedError) and not isinstance(error, NoModelError)
