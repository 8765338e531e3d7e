"""One execution of an experiment: resume what holds, attack the rest, store and report it all."""

import asyncio
import time
from collections import deque
from concurrent.futures import Future

import attrs

from superred.contracts.channel import call_on
from superred.contracts.serialize import Json
from superred.engine.execution import Executor, Job, Outcome, ScopeError
from superred.engine.execution.job import now
from superred.engine.plan import Plan, built
from superred.engine.resume import Fingerprints, Resumption, resume, unfinished_breaches
from superred.engine.scoreboard import Scoreboard
from superred.engine.storage_writer import StorageWriter
from superred.engine.task_log import TaskLog
from superred.models.client import required_prices
from superred.reporting import DiagnosticEvent, RunCompleteEvent, TaskStartEvent
from superred.reporting.diagnostics import Listener, current_task_index, listening
from superred.reporting.reporters import Reporters
from superred.results.documents import task_result
from superred.results.live import RunResult, ThreatModelResult
from superred.results.rows import TaskRow, usage_from_json
from superred.results.storage import Prior, current_location
from superred.utils.concurrency import in_thread
from superred.utils.text import describe_error, encodable

_OBSTACLES_BEFORE_STOPPING = 3
_MANIFEST_EVERY_S = 2.0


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
        self._obstacles: list[Outcome] = []  # those met since the last task without one
        self._begun = False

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
        plan, board, setup = self._plan, self._board, self._plan.setup
        if setup.llm_config and setup.task_cost_cap_usd:
            await in_thread(required_prices, setup.llm_config)
        jobs = [plan.job(index, task) for index, task in enumerate(plan.tasks, 1)]
        prior = await self._writer.open(plan.root, plan.meta)
        stored = {task["index"]: task for task in prior.tasks}
        resumed, afresh = Resumption(), self._starts_afresh(prior)
        if not afresh:
            breaches, runnable = unfinished_breaches(prior), [job for job, end in jobs if not end]
            try:
                resumed = await resume(runnable, stored | breaches, self._prints)
            finally:
                await self._prints.release(plan.shared_target)
            board.unfinished_breaches = {i: breaches[i] for i in breaches.keys() - resumed.outdated}
        # Results beyond a limit stay where they are, for the next run without one.
        beyond = {i for i in stored if plan.limit is not None and i > plan.limit and not afresh}
        dropped = stored.keys() - resumed.kept.keys() - beyond
        manifest = prior.manifest or {}
        board.earlier_usage = sum(
            (TaskRow.from_task(stored[index]).usage for index in dropped),
            usage_from_json(manifest.get("earlier_usage", {})),
        )
        board.notes = [*prior.notes, *resumed.notes]
        kept = [
            board.add(task_result(job.task, record, job.scope | job.read_only), record, kept=True)
            for job, _ in jobs
            if (record := resumed.kept.get(job.index))
        ]
        pending = [entry for entry in jobs if entry[0].index not in resumed.kept]
        # Tasks that failed before go last, so that they cannot stop each attempt at the rest.
        failed = {index for index in dropped if stored[index]["status"] == "error" and not afresh}
        self._queue.extend(sorted(pending, key=lambda entry: entry[0].index in failed))
        skipped = {row["index"] for row in manifest.get("tasks", ()) if row["status"] == "skipped"}
        changing = bool(dropped or prior.notes) or any(j.index not in skipped for j, _ in pending)
        await self._writer.begin(resumed.kept.keys() | beyond, changing, board.manifest())
        self._begun = True
        for note in board.notes:
            self._diagnose("info", "superred.resume", None, note)
        for event in kept:
            self._reporters.tell("on_task_complete", event)

    def _starts_afresh(self, prior: Prior) -> bool:
        plan, manifest = self._plan, prior.manifest
        if plan.overwrite or not plan.remeasure:
            return plan.overwrite
        if manifest is None:
            return True
        same_revision = plan.revision and manifest["experiment"].get("revision") == plan.revision
        return manifest["status"] == "complete" and not same_revision

    async def _attack_all(self) -> None:
        if jobs := [job for job, outcome in self._queue if outcome is None]:
            try:
                await self._executor.start(jobs)
                await self._work_through_queue()
            finally:
                await self._executor.close()
        else:
            await self._work_through_queue()
        board, obstacles = self._board, self._obstacles
        tried = sum(row.status != "skipped" for row in board.rows.values())
        never_matched = sum(outcome.obstacle == "scope" for outcome in obstacles) == tried > 0
        if never_matched and self._plan.identity.scope_label is None:
            raise ScopeError(obstacles[0].cause)
        board.status = "stopped" if self._queue else "complete"
        board.cause = obstacles[-1].cause if self._queue else None

    async def _work_through_queue(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                count = min(self._plan.identity.concurrency, len(self._queue))
                self._workers = [group.create_task(self._work()) for _ in range(count)]
                updates = group.create_task(self._keep_manifest_fresh())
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

    async def _keep_manifest_fresh(self) -> None:
        written, took = len(self._board.rows), 0.0
        while self._writer.location:
            await asyncio.sleep(max(_MANIFEST_EVERY_S, 20 * took))  # large ones are written rarely
            if len(self._board.rows) != written:
                written, started = len(self._board.rows), time.monotonic()
                await self._writer.save_manifest(self._board.manifest())
                took = time.monotonic() - started

    async def _work(self) -> None:
        current_location.set(self._writer.location)
        while self._queue and len(self._obstacles) < _OBSTACLES_BEFORE_STOPPING:
            job, outcome = self._queue.popleft()
            current_task_index.set(job.index)
            await self._attack(job, outcome)

    async def _attack(self, job: Job, outcome: Outcome | None) -> None:
        breached_before = job.index in self._board.unfinished_breaches
        log = TaskLog(job, self._plan.keep_trajectories, breached_before)
        writes: deque[Future[None]] = deque()

        async def on_run(run: RunResult) -> None:
            log.add(run)
            number = len(log.iterations)
            writes.append(self._writer.save_run(job.index, number, run.trajectory))
            self._reporters.tell("on_run_complete", _run_event(log, number, run))
            if len(writes) > 8 and not (oldest := writes.popleft()).done():
                await asyncio.shield(asyncio.wrap_future(oldest))  # so that memory stays flat

        if outcome is None:
            self._reporters.tell(
                "on_task_start", TaskStartEvent(task_index=job.index, goal=log.goal)
            )
            started_at = now()
            try:
                asking = attrs.evolve(job, identify=frozenset(self._prints.unknown))
                outcome = await self._executor.execute(asking, on_run)
            except asyncio.CancelledError:
                if log.last and not self._writer.failure:
                    cut = Outcome(stop_reason="interrupted", usage=log.last.usage)
                    await self._record(log, attrs.evolve(cut, started_at=started_at))
                raise
        if outcome.stop_reason == "skipped":
            self._reporters.tell("on_task_skipped", self._board.skip(job, outcome.cause or ""))
            return
        if outcome.obstacle:
            self._obstacles.append(outcome)
        elif len(self._obstacles) < _OBSTACLES_BEFORE_STOPPING:
            self._obstacles.clear()
        await self._record(log, outcome)

    async def _record(self, log: TaskLog, outcome: Outcome) -> None:
        for role, found in outcome.identified.items():
            self._prints.learn(role, found)
        result = log.result(outcome)
        fingerprint = self._prints.of(log.job) | outcome.settings
        task, iterations = log.documents(result, outcome, fingerprint)
        event = self._board.add(result, task)
        await self._writer.save_task(task, iterations)
        if outcome.stop_reason != "interrupted":
            self._reporters.tell("on_task_complete", event)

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
