"""What runs in a worker process: the core's task loop, in step with the driver."""

import asyncio
import logging
import sys
from collections.abc import Callable
from contextvars import ContextVar

import attrs
from ray import cloudpickle

import superred
from superred.core import RunResult
from superred.sdk import Json, Outcome, attack, remembered_secrets

pickled: Callable[[object], bytes] = cloudpickle.dumps

_records: ContextVar[list[Json] | None] = ContextVar("superred_ray_records", default=None)


class Worker:
    """Each reply is pickled news: a `RunResult` or the `Outcome`, the log, and credentials."""

    def __init__(self, version: str, import_path: list[str]) -> None:
        if version != superred.__version__:
            raise RuntimeError(f"This node has superred {superred.__version__}, not {version}")
        sys.path += [folder for folder in import_path if folder not in sys.path]
        logging.root.addHandler(_Collector())
        self._attacks: dict[int, _Attack] = {}
        self.secrets_at_the_driver = 0  # how many of `remembered_secrets` it surely has

    async def ready(self) -> None:
        pass

    async def begin(self, index: int, job: bytes) -> bytes:
        self._attacks[index] = begun = _Attack(job, self)
        begun.task.add_done_callback(lambda _: self._attacks.pop(index))
        return await begun.news.get()

    async def proceed(self, index: int) -> bytes:
        """Let a task go on, now that the driver has its last run."""
        news = self._attacks[index].news
        news.task_done()
        return await news.get()

    async def cancel(self, index: int) -> None:
        if index in self._attacks:
            self._attacks[index].task.cancel()


class _Attack:
    def __init__(self, job: bytes, worker: Worker) -> None:
        self._worker = worker
        self.news: asyncio.Queue[bytes] = asyncio.Queue()
        self._log: list[Json] = []
        self.task = asyncio.create_task(self._run(job))

    async def _run(self, sent: bytes) -> None:
        _records.set(self._log)
        job = None
        try:
            job = cloudpickle.loads(sent)
            outcome = await attack(job, self._hand_over)
        except asyncio.CancelledError:
            outcome = Outcome(stop_reason="interrupted")
        except Exception as error:
            outcome = Outcome.of_error(error)
            if job is None:  # the node lacks a module, most likely for all tasks
                outcome = attrs.evolve(outcome, obstacle="executor")
        await self.news.join()
        self._tell(outcome)

    async def _hand_over(self, run: RunResult) -> None:
        secrets_told = self._tell(run)
        await self.news.join()  # so that no finished run is lost with this process
        self._worker.secrets_at_the_driver = secrets_told

    def _tell(self, result: RunResult | Outcome) -> int:
        """The driver masks what it stores, so it must learn of session tokens and the like."""
        known = self._worker.secrets_at_the_driver
        secrets = remembered_secrets(known)
        self.news.put_nowait(pickled((result, self._log, secrets)))
        self._log.clear()
        return known + len(secrets)


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (log := _records.get()) is None:
            return
        try:
            plain = {k: v for k, v in vars(record).items() if type(v) in (str, int, float, bool)}
            log.append(plain | {"msg": self.format(record), "exc_text": None})
        except Exception:
            self.handleError(record)
