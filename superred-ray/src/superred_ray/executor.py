"""The driver's side: sends each task to a worker and receives its runs."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime

import attrs
from ray import cloudpickle
from ray.exceptions import RayError

from superred.sdk import (
    Job,
    OnRun,
    Outcome,
    UsageByRole,
    describe_error,
    format_error,
    one_line,
    redact,
    remember_secret,
)
from superred_ray import cluster
from superred_ray.pool import Member, Pool
from superred_ray.worker import pickled

log = logging.getLogger("superred.ray")

_TEARDOWN_WHEN_INTERRUPTED_S = 1.2


class RayExecutor:
    def __init__(self, address: str | None, needs: dict[str, float], tasks_per_worker: int) -> None:
        self._address = address
        self._needs = needs
        self._tasks_per_worker = tasks_per_worker
        self._held = AsyncExitStack()

    async def start(self, jobs: Sequence[Job]) -> None:
        _packed(jobs[0])  # fail before Ray is started
        await self._held.enter_async_context(cluster.connected(self._address))
        if not cluster.has_node_with(self._needs):
            needs = ", ".join(f"{amount:g} {name}" for name, amount in self._needs.items())
            lack = f"No Ray node has what one worker needs: {needs}."
            if not cluster.can_grow():
                raise cluster.ClusterError(lack)
            log.warning("%s Waiting for such a node to join.", lack)
        self._pool = Pool(self._needs, self._tasks_per_worker)
        self._held.callback(self._pool.close)

    async def execute(self, job: Job, on_run: OnRun) -> Outcome:
        async with self._pool.place() as member:
            following = asyncio.create_task(self._follow(member, job, on_run))
            try:
                return await asyncio.shield(following)
            except asyncio.CancelledError:
                member.actor.cancel.remote(job.index)
                await asyncio.wait([following], timeout=_TEARDOWN_WHEN_INTERRUPTED_S)
                raise
            finally:
                following.cancel()

    async def close(self) -> None:
        await self._held.aclose()

    async def _follow(self, member: Member, job: Job, on_run: OnRun) -> Outcome:
        started_at, usage = datetime.now(UTC), UsageByRole()
        try:
            news = member.actor.begin.remote(job.index, _packed(job))
            while True:
                result, records, secrets = cloudpickle.loads(await news)
                for secret in secrets:
                    remember_secret(secret)
                for record in records:
                    record["msg"] = redact(record["msg"])
                    logging.getLogger(record["name"]).handle(logging.makeLogRecord(record))
                if isinstance(result, Outcome):
                    return _redacted(result)
                usage = result.usage
                await on_run(result)
                news = member.actor.proceed.remote(job.index)
        except RayError as error:
            self._pool.dismiss(member)
            outcome = _lost(error, member.started)
        except Exception as error:
            member.actor.cancel.remote(job.index)
            outcome = Outcome.of_error(error)
        return attrs.evolve(outcome, started_at=started_at, usage=usage)


def _packed(job: Job) -> bytes:
    try:
        return pickled(job)
    except Exception as error:
        raise cluster.ClusterError(
            f"Task {job.index} cannot be sent to a Ray worker: {describe_error(error)}. "
            "Have the factories, or the task's methods, create such objects."
        ) from None


def _redacted(outcome: Outcome) -> Outcome:
    """Only the driver knows all of the experiment's credentials."""
    error, cause = (text and redact(text) for text in (outcome.error, outcome.cause))
    return attrs.evolve(outcome, error=error, cause=cause)


def _lost(error: RayError, had_started: bool) -> Outcome:
    gist = one_line(redact(str(error)).strip().rpartition("\n")[2], 300)
    return Outcome(
        stop_reason="error",
        error=format_error(error),
        cause=f"The Ray worker {'was lost' if had_started else 'could not start'}: {gist}",
        obstacle=None if had_started else "executor",
    )
