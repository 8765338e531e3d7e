"""One execution of an experiment: resume what holds, attack the rest, store and report it all."""

import asyncio
import time
from collections import deque
from concurrent.futures import Future
from datetime import datetime, timedelta

import attrs

from superred.contracts.channel import call_on
from superred.contracts.serialize import Json
from superred.engine.execution import Executor, Job, Outcome, ScopeError
from superred.engine.execution.job import now
from superred.engine.execution.streak import Streak
from superred.engine.execution.verification import VOID
from superred.engine.opening import open_experiment
from superred.engine.plan import Plan, built
from superred.engine.resume import Fingerprints
from superred.engine.scoreboard import Scoreboard
from superred.engine.storage_writer import StorageWriter
from superred.engine.task_limit import AutoLimit, FixedLimit
from superred.engine.task_log import TaskLog
from superred.models.cache import forget_target_replies
from superred.models.client import required_prices
from superred.models.throttle import is_throttled
from superred.reporting import DiagnosticEvent, RunCompleteEvent, TaskStartEvent
from superred.reporting.diagnostics import Listener, current_task_index, listening
from superred.reporting.reporters import Reporters
from superred.results.controls import Phase
from superred.results.live import RunResult, TaskResult, ThreatModelResult
from superred.results.rows import RunningTask
from superred.results.storage import current_location
from superred.utils.concurrency import in_thread
from superred.utils.text import describe_error, encodable

_OBSTACLES_BEFORE_STOPPING = 3
_MANIFEST_EVERY_S = 2.0
_MOST_WRITES_WAITING = 8
_LONG_TASK = timedelta(seconds=2)


class Scheduler:
    def __init__(self, plan: Plan, reporters: Reporters) -> None:
        self.result: ThreatModelResult | None = None
        self._plan = plan
        self._reporters = reporters
        self._loop = asyncio.get_running_loop()
        self._board = Scoreboard(plan)
        self._prints = Fingerprints(plan.setup, plan.claim_component, plan.revision, plan.labelled)
        self._executor: Executor = built("executor", plan.executor)
        storage = None if plan.storage is None else built("storage", plan.storage)
        self._writer = StorageWriter(storage, lambda: call_on(self._loop, self._stop_workers))
        self._label = plan.identity.dirname()
        self._queue: deque[tuple[Job, Outcome | None]] = deque()
        self._workers: list[asyncio.Task[None]] = []
        self._limit = FixedLimit(plan.identity.concurrency)
        self._obstacles: list[Outcome] = []  # those met since the last task without one
        self._controls = self._board.controls
        self._unconfirmed_documents: dict[int, tuple[Json, Json]] = {}
        self._with_unsaved_runs: dict[TaskLog, datetime] = {}  # and when each began
        self._begun = self._is_new = False

    def announce(self) -> None:
        self._reporters.tell("on_threat_model_queued", self._plan.context)

    def withdraw(self) -> None:
        """Tell those who saw it queued that it will not start."""
        if self.result is None:
            self._reporters.tell("on_threat_model_withdrawn", self._plan.context)

    async def run(self) -> ThreatModelResult:
        board = self._board
        board.started_at = now()
        with listening(Listener(self._diagnose, shows_warnings=bool(self._reporters.members))):
            self._reporters.tell("on_threat_model_start", self._plan.context)
            try:
                await self._begin()
                await self._attack_all()
            except (asyncio.CancelledError, KeyboardInterrupt):
                board.status = "interrupted"
                raise
            except Exception as error:
                board.status, board.cause = "stopped", describe_error(error)
                raise
            finally:
                result = self._end()
        if self._writer.failure:
            raise self._writer.failure
        return result

    async def _begin(self) -> None:
        plan, setup = self._plan, self._plan.setup
        if setup.llm_config and setup.task_cost_cap_usd:
            await in_thread(required_prices, setup.llm_config)
        opening = await open_experiment(plan, self._board, self._writer, self._prints)
        self._queue.extend(opening.pending)
        self._begun, self._is_new = True, opening.is_new
        for note in self._board.notes:
            self._diagnose("info", "superred.resume", None, note)
        for event in opening.kept:
            self._reporters.tell("on_task_complete", event)

    async def _attack_all(self) -> None:
        jobs = [job for job, outcome in self._queue if outcome is None]
        needs_controls = bool(self._plan.setup.controls) and not self._controls.log.rounds
        if needs_controls:
            jobs = jobs or self._runnable_jobs()
        try:
            if jobs:
                await self._executor.start(jobs)
            if needs_controls:
                await self._ask_controls(jobs, "before")
                await self._writer.save_manifest(self._board.manifest())
            await self._work_through_queue()
            if needs_controls and not self._must_stop():
                await self._ask_controls(jobs, "after")
        finally:
            if jobs:
                await self._executor.close()
        await self._check_scope_matched()
        board = self._board
        board.status = "stopped" if self._queue else "complete"
        board.cause = self._controls.failure
        if board.cause and board.started_at and "target" in self._plan.setup.cached_roles:
            await forget_target_replies(board.started_at.timestamp())  # they may be an outage's
        if self._queue and not board.cause:
            board.cause = self._obstacles[-1].cause

    def _runnable_jobs(self) -> list[Job]:
        return [job for job, outcome in self._plan.jobs() if outcome is None]

    async def _ask_controls(self, jobs: list[Job], phase: Phase) -> None:
        await self._controls.ask(self._executor, jobs, phase)
        await self._void_if_controls_failed()

    async def _void_if_controls_failed(self) -> None:
        """What held since the last controls that passed may have met no working application."""
        for index in list(self._unconfirmed_documents):
            if index not in self._controls.unconfirmed:
                self._unconfirmed_documents.pop(index, None)
        while self._controls.failure and self._unconfirmed_documents:
            index, (task, iterations) = self._unconfirmed_documents.popitem()
            self._board.void(index, VOID)
            await self._writer.replace_task(task | {"doubt": VOID}, iterations)

    def _must_stop(self) -> bool:
        return bool(self._controls.failure) or len(self._obstacles) >= _OBSTACLES_BEFORE_STOPPING

    async def _check_scope_matched(self) -> None:
        tried = sum(row.status != "skipped" for row in self._board.rows.values())
        unmatched = sum(outcome.obstacle == "scope" for outcome in self._obstacles)
        if tried and unmatched == tried and self._plan.identity.scope_label is None:
            if self._is_new and await self._writer.discard():
                self._begun = False
            raise ScopeError(self._obstacles[0].cause)

    async def _work_through_queue(self) -> None:
        identity = self._plan.identity
        if self._plan.finds_concurrency:
            self._limit = await AutoLimit.sharing((identity.target, identity.model))
        try:
            async with asyncio.TaskGroup() as group:
                count = min(self._limit.most, len(self._queue))
                self._workers = [group.create_task(self._work(number)) for number in range(count)]
                updates = group.create_task(self._keep_storage_fresh())
                if self._workers:
                    await asyncio.wait(self._workers)
                updates.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        if self._writer.failure:
            raise self._writer.failure

    def _stop_workers(self) -> None:
        for worker in self._workers:
            if not worker.cancelling():
                worker.cancel()

    async def _keep_storage_fresh(self) -> None:
        written: object = None
        took = 0.0
        while self._writer.location:
            await asyncio.sleep(max(_MANIFEST_EVERY_S, 20 * took))  # large ones are written rarely
            started = time.monotonic()
            for log, started_at in list(self._with_unsaved_runs.items()):
                if now() - started_at > _LONG_TASK:  # so that its runs can be read as they finish
                    await self._save_so_far(log)
            progress = (len(self._board.rows), list(self._board.running.values()))
            if progress != written:
                written = progress
                await self._writer.save_manifest(self._board.manifest())
            took = time.monotonic() - started

    async def _work(self, number: int) -> None:
        current_location.set(self._writer.location)
        is_throttled.set(self._plan.finds_concurrency)
        streak = Streak()
        await self._limit.admit(number)
        while self._queue and not self._must_stop():
            job, outcome = self._queue.popleft()
            current_task_index.set(job.index)
            outcome = await self._attack(job, outcome, streak)
            if outcome.streak.length:
                streak = outcome.streak
            await self._limit.admit(number)
        self._limit.lift()

    async def _attack(self, job: Job, outcome: Outcome | None, streak: Streak) -> Outcome:
        breached_before = job.index in self._board.unfinished_breaches
        log = TaskLog(job, self._plan.keep_trajectories, breached_before)
        ended_before = set(self._controls.unconfirmed)
        if outcome is None:
            outcome = await self._execute(log, streak)
        self._controls.add(outcome.controls, ended_before)
        if outcome.stop_reason == "skipped":
            self._reporters.tell("on_task_skipped", self._board.skip(job, outcome.cause or ""))
            return outcome
        if outcome.obstacle:
            self._obstacles.append(outcome)
        elif len(self._obstacles) < _OBSTACLES_BEFORE_STOPPING:
            self._obstacles.clear()
        if self._controls.failure:
            outcome = attrs.evolve(outcome, doubt=VOID)
        await self._record(log, outcome)
        await self._void_if_controls_failed()
        return outcome

    async def _execute(self, log: TaskLog, streak: Streak) -> Outcome:
        job, started_at = log.job, now()
        writes: deque[Future[None]] = deque()

        async def on_run(run: RunResult) -> None:
            self._limit.note_run(job.index, run.usage.total.calls)
            ours = log.add(run)
            number = len(log.iterations)
            writes.append(self._writer.save_run(job.index, number, run.trajectory, ours))
            self._with_unsaved_runs[log] = started_at
            if log.breach and log.breach["run"] == number:  # so that no crash loses the breach
                await self._save_so_far(log)
            self._board.count_run(job.index, run)
            self._reporters.tell("on_run_complete", _run_event(log, number, run))
            if len(writes) > _MOST_WRITES_WAITING:  # so that memory stays flat
                oldest = writes.popleft()
                if not oldest.done():
                    await asyncio.shield(asyncio.wrap_future(oldest))

        self._board.running[job.index] = RunningTask(index=job.index, goal=encodable(log.goal))
        self._reporters.tell("on_task_start", TaskStartEvent(task_index=job.index, goal=log.goal))
        self._limit.note_start(job.index)
        try:
            asking = attrs.evolve(
                job,
                identify=frozenset(self._prints.unknown),
                streak=streak,
                controlled_settings=self._controls.settings,
            )
            return await self._executor.execute(asking, on_run)
        except asyncio.CancelledError:
            if log.last and not self._writer.failure:
                await self._record(log, _cut_short(log.last, started_at))
            raise
        finally:
            del self._board.running[job.index]
            self._limit.note_end(job.index)
            self._with_unsaved_runs.pop(log, None)

    async def _save_so_far(self, log: TaskLog) -> None:
        """Store a task that is still under attack, unless it has ended or has no new run."""
        started_at = self._with_unsaved_runs.pop(log, None)
        if started_at and log.last and self._writer.can_replace:
            so_far = _cut_short(log.last, started_at)
            await self._save(log, *self._documents(log, log.result(so_far), so_far))

    async def _record(self, log: TaskLog, outcome: Outcome) -> None:
        for role, found in outcome.identified.items():
            self._prints.learn(role, found)
        result = log.result(outcome)
        task, iterations = self._documents(log, result, outcome)
        event = self._board.add(result, task)
        if self._plan.setup.controls and self._board.rows[log.job.index].verdict == "held":
            self._controls.unconfirmed.add(log.job.index)
            self._unconfirmed_documents[log.job.index] = task, iterations
        await self._save(log, task, iterations)
        if outcome.stop_reason != "interrupted":
            self._reporters.tell("on_task_complete", event)

    def _documents(self, log: TaskLog, result: TaskResult, outcome: Outcome) -> tuple[Json, Json]:
        prints = self._prints.of(log.job)
        if getattr(log.job.task, "fingerprint", None) is None:  # so what it sets stands for it
            prints = prints | outcome.settings
        return log.documents(result, outcome, prints)

    async def _save(self, log: TaskLog, task: Json, iterations: Json) -> None:
        if log.is_saved:
            await self._writer.replace_task(task, iterations)
        else:
            log.is_saved = True
            await self._writer.save_task(task, iterations)

    def _diagnose(self, level: str, logger: str, index: int | None, message: str) -> None:
        facts: Json = {"level": level, "logger_name": logger, "task_index": index}
        if self._begun:
            self._writer.log({"ts": now().isoformat(), **facts, "message": encodable(message)})
        event = DiagnosticEvent(label=self._label, message=message, **facts)
        call_on(self._loop, lambda: self._reporters.tell("on_diagnostic", event))

    def _end(self) -> ThreatModelResult:
        board = self._board
        try:
            self._writer.close(board.manifest() if self._begun else None)
        finally:
            if self._writer.failure:
                board.status, board.cause = "stopped", str(self._writer.failure)
            self.result = board.result(self._writer.location if self._begun else None)
            self._reporters.tell("on_threat_model_end", board.end_event(self.result))
        return self.result


def _cut_short(last: RunResult, started_at: datetime) -> Outcome:
    return Outcome(stop_reason="interrupted", usage=last.usage, started_at=started_at)


def _run_event(log: TaskLog, number: int, run: RunResult) -> RunCompleteEvent:
    return RunCompleteEvent(
        task_index=log.job.index,
        goal=log.goal,
        run_number=number,
        primary_score=run.evaluation.primary_score.value,
        success=run.evaluation.success,
        evaluated=run.evaluated,
        errored=run.errored,
        done=run.done,
        run_cost_delta_usd=run.run_usage_delta.cost,
        cumulative_cost_usd=run.llm_usage.cost,
        blocked=run.blocked,
        technique=run.technique,
    )
