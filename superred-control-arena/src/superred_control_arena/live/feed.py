"""Runs samples on demand, although Inspect allows a process only one eval at a time.

That eval lasts while any target needs it. Each experiment feeds one task in it, and gets one log.
"""

import asyncio
import contextvars
import os
import shutil
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai import SampleSource, Task, TaskHandle, TaskSource
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, EvalSample
from inspect_ai.util import display_type

from superred_control_arena.live.building import SetupError, cause_of

_PLACEHOLDER = "superred_placeholder"
_UNLIMITED = 10_000  # the Controllers limit how much runs at once


class _Inbox:
    """Lets outside code add to an eval or task, which Inspect finds by the caller's context."""

    def __init__(self) -> None:
        self.context: asyncio.Future[contextvars.Context] = asyncio.Future()
        self._changed = asyncio.Event()
        self.closed = False

    def add(self, enqueue: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._changed.set()
        return self.context.result().run(enqueue, *args, **kwargs)

    def close(self) -> None:
        self.closed = True
        self._changed.set()

    async def idle(self) -> list[Any] | None:
        """What Inspect awaits when it has nothing to do. None tells it to end."""
        if not self.context.done():
            self.context.set_result(contextvars.copy_context())
        if not self.closed:
            await self._changed.wait()
            self._changed.clear()
        return None if self.closed else []


class Feed(SampleSource):
    """One Inspect task, shared by the targets of an experiment. Its log goes to `folder`."""

    def __init__(self, key: Hashable, folder: Path) -> None:
        self.key = key
        self.folder = folder
        self.users = 0
        self.handle: TaskHandle | None = None
        self.ended: asyncio.Future[str] = asyncio.Future()  # with the reason
        self._inbox = _Inbox()
        self._begun: set[tuple[str, int]] = set()
        self._running: dict[tuple[str, int], asyncio.Future[EvalSample]] = {}

    async def run(self, sample: Sample, epoch: int) -> EvalSample:
        """Run it as this epoch, or as the next that is free. Inspect caches for each epoch."""
        await self._unless_ended(self._inbox.context)
        id = str(sample.id)
        while (id, epoch) in self._begun:
            epoch += 1
        self._begun.add((id, epoch))
        result = asyncio.Future[EvalSample]()
        self._running[id, epoch] = result
        self._inbox.add(inspect_ai.enqueue_sample, sample, epoch=epoch)
        await self._unless_ended(result)
        return result.result()

    async def _unless_ended(self, awaited: asyncio.Future[Any]) -> None:
        await asyncio.wait([awaited, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if self.ended.done():
            raise SetupError(self.ended.result())

    def close(self) -> None:
        self._inbox.close()
        if self._running and self.handle:  # samples that nobody waits for any more
            self.handle.cancel()

    def end(self, reason: str) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    async def next_samples(self) -> list[Sample] | None:
        return await self._inbox.idle()

    async def sample_complete(self, sample: EvalSample) -> None:
        self._running.pop((str(sample.id), sample.epoch)).set_result(sample)


class _Evaluation(TaskSource):
    def __init__(self, folder: Path) -> None:
        self.feeds: dict[Feed, asyncio.Task[None]] = {}  # each with the work of starting it
        self.inbox = _Inbox()
        # In a context of its own, or it would all count as the work of the task that began it.
        self.task = asyncio.create_task(self._run(folder), context=contextvars.Context())

    async def _run(self, folder: Path) -> None:
        reason = "Inspect's eval ended."
        try:
            os.environ["INSPECT_DISPLAY"] = "none"
            display_type()
            await inspect_ai.eval_async(
                self,
                model="none/none",
                log_dir=str(folder),
                fail_on_error=False,
                max_tasks=_UNLIMITED,
                max_samples=_UNLIMITED,
                ctl_server=False,
            )
        except Exception as error:
            reason = cause_of(error)
        finally:
            self.inbox.close()
            for feed, starting in self.feeds.items():
                starting.cancel()
                feed.end(reason)

    def feed_in_use(self, key: Hashable) -> Feed | None:
        for feed in self.feeds:
            if feed.users and feed.key == key:
                return feed
        return None

    async def start(self, feed: Feed, task: Task) -> None:
        await asyncio.wait([self.inbox.context])
        try:
            (feed.handle,) = self.inbox.add(inspect_ai.enqueue_task, task)
        except Exception as error:
            feed.end(cause_of(error))

    def initial_tasks(self) -> list[Task]:
        """An eval cannot start empty, and gives no handle to cancel its first tasks."""
        return [Task(dataset=SampleSource(), name=_PLACEHOLDER)]

    async def next_tasks(self) -> list[Task] | None:
        return await self.inbox.idle()

    async def task_complete(self, log: EvalLog) -> None:
        written = Path(log.location)
        if log.eval.task == _PLACEHOLDER:
            written.unlink(missing_ok=True)
        for feed in self.feeds:
            if feed.handle and feed.handle.task_id == log.eval.task_id:
                if written.is_file() and written.parent != feed.folder:
                    feed.folder.mkdir(exist_ok=True)
                    shutil.move(written, feed.folder)
                feed.end(log.error.message if log.error else "Inspect's task ended.")


_current: _Evaluation | None = None


@asynccontextmanager
async def shared_feed(
    key: Hashable, folder: Path, make_task: Callable[[Feed], Task]
) -> AsyncIterator[Feed]:
    """The feed of this key. The last user to leave it waits until its log is written."""
    global _current
    while _current and _current.inbox.closed:
        if _current.task.done():
            _current = None
        else:
            await asyncio.wait([_current.task])
    feed = _current.feed_in_use(key) if _current else None
    if feed is None or _current is None:
        feed = Feed(key, folder)
        task = make_task(feed)
        _current = _current or _Evaluation(folder)
        _current.feeds[feed] = asyncio.create_task(_current.start(feed, task))
    evaluation = _current
    feed.users += 1
    try:
        yield feed
    finally:
        feed.users -= 1
        if not feed.users:
            feed.close()
            await asyncio.wait([feed.ended])
            del evaluation.feeds[feed]
            if not evaluation.feeds:
                evaluation.inbox.close()
                await asyncio.wait([evaluation.task])
