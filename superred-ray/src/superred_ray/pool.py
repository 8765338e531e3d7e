"""Starts workers as tasks need them, and lends out the places of those that are ready."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import attrs
import ray
from ray.exceptions import RayError

import superred
from superred_ray.worker import Worker


@attrs.define(eq=False)
class Member:
    actor: Any
    started: bool = False


class Pool:
    def __init__(self, needs: dict[str, float], tasks_per_worker: int) -> None:
        custom = dict(needs)
        self._actors = ray.remote(Worker).options(
            num_cpus=custom.pop("CPU", 0),
            num_gpus=custom.pop("GPU", 0),
            memory=custom.pop("memory", None),
            resources=custom,
            max_concurrency=2 * tasks_per_worker,  # each task, and its cancellation
            # A second attempt would spend the task's budget again.
            max_restarts=0,
            max_task_retries=0,
        )
        self._tasks_per_worker = tasks_per_worker
        self._members: dict[Member, asyncio.Task[None]] = {}
        self._places: asyncio.Queue[Member] = asyncio.Queue()
        self._wanted = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Member]:
        """Wait for room on any worker. Those that the cluster has no room for stay pending."""
        self._wanted += 1
        try:
            self._grow()
            while (member := await self._places.get()) not in self._members:
                pass
            try:
                yield member
            finally:
                self._places.put_nowait(member)
        finally:
            self._wanted -= 1
            self._grow()

    def dismiss(self, member: Member) -> None:
        if joining := self._members.pop(member, None):
            joining.cancel()
            ray.kill(member.actor)

    def close(self) -> None:
        for member in list(self._members):
            self.dismiss(member)

    def _grow(self) -> None:
        while len(self._members) * self._tasks_per_worker < self._wanted:
            member = Member(self._actors.remote(superred.__version__, sys.path))
            self._members[member] = asyncio.create_task(self._join(member))

    async def _join(self, member: Member) -> None:
        with suppress(RayError):  # the first task to get this worker reports why it failed
            await member.actor.ready.remote()
            member.started = True
        for _ in range(self._tasks_per_worker):
            self._places.put_nowait(member)
