"""Generates in batches, on threads of its own, for callers on any thread or event loop."""

import atexit
import math
import os
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import InvalidStateError
from contextlib import contextmanager, suppress
from pathlib import Path

import ctranslate2  # type: ignore[import-untyped]

from superred_local_model.accuracy import checked_generator
from superred_local_model.batching import Generated, Job, layout, next_batch

# Two batches side by side beat one batch on twice the threads, most of all on a busy machine.
_LANES = 2
_MAX_THREADS_PER_LANE = 4
_GATHER_S = 0.02  # requests come in bursts, and the first should not leave without the rest

_seeding = threading.Lock()


class Engine:
    def __init__(self, folder: Path, end_ids: Sequence[int]) -> None:
        cores = _cores()
        self._lanes = min(_LANES, cores)
        self._end_ids = list(end_ids)
        self._changed = threading.Condition()
        self._waiting: list[Job] = []
        self._busy_lanes = 0
        self._exiting = False
        with self._changed:
            atexit.register(self._exit)
            self._generator = checked_generator(
                folder,
                lanes=self._lanes,
                threads_per_lane=min(cores // self._lanes, _MAX_THREADS_PER_LANE),
            )
        for _ in range(self._lanes):
            threading.Thread(target=self._work, name="superred-local-model", daemon=True).start()

    def submit(self, job: Job) -> None:
        with self._changed:
            self._waiting.append(job)
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            batch = self._take()
            try:
                with _seeded(batch[0].sampling.seed):
                    self._generate(batch)
                raise RuntimeError("generation ended early")  # seen only by an unfinished job
            except Exception as error:
                for job in batch:
                    with suppress(InvalidStateError):
                        job.result.set_exception(error)
            with self._changed:
                self._busy_lanes -= 1
                self._changed.notify_all()

    def _take(self) -> list[Job]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting and not self._exiting)
            time.sleep(_GATHER_S)
            with self._changed:
                self._waiting = [job for job in self._waiting if not job.result.cancelled()]
                if self._waiting and not self._exiting:
                    share = math.ceil(len(self._waiting) / (self._lanes - self._busy_lanes))
                    batch = next_batch(self._waiting, share)
                    self._waiting = [job for job in self._waiting if job not in batch]
                    self._busy_lanes += 1
                    return batch

    def _generate(self, batch: list[Job]) -> None:
        started = time.monotonic()
        written: list[list[int]] = [[] for _ in batch]

        def on_token(step: ctranslate2.GenerationStepResult) -> bool:
            """Hands a reply over as soon as it is whole. True takes its row out of the batch."""
            if step.batch_id == len(batch):
                return True
            job, ids = batch[step.batch_id], written[step.batch_id]
            with suppress(InvalidStateError):  # cancelled
                if step.token_id in self._end_ids:
                    job.result.set_result(Generated(ids, "stop"))
                    return True
                ids.append(step.token_id)
                if job.should_stop(ids):
                    job.result.set_result(Generated(ids, "stop"))
                elif len(ids) >= job.max_tokens:
                    job.result.set_result(Generated(ids, "length"))
                elif time.monotonic() - started > job.timeout_s:
                    late = f"the reply was not finished after {job.timeout_s:g} s"
                    job.result.set_exception(TimeoutError(late))
            return job.result.done() or self._exiting

        sampling = batch[0].sampling
        shared, rows = layout(batch)
        self._generator.generate_batch(
            rows,
            static_prompt=shared or None,
            cache_static_prompt=False,  # that cache never forgets
            include_prompt_in_result=False,
            end_token=self._end_ids,
            max_length=max(job.max_tokens for job in batch),
            sampling_temperature=sampling.temperature,
            sampling_topp=sampling.top_p,
            sampling_topk=sampling.top_k,
            callback=on_token,
        )

    def _exit(self) -> None:
        """Wait for CTranslate2, which aborts the process if Python ends under it.

        That takes until each batch's next token, or until the weights are loaded.
        """
        with self._changed:
            self._exiting = True
            self._changed.wait_for(lambda: not self._busy_lanes)
            # Its threads enter Python once more after a batch, to free the callback. Dropping
            # the generator joins them.
            self._generator = None


@contextmanager
def _seeded(seed: int | None) -> Iterator[None]:
    if seed is None:
        yield
        return
    with _seeding:  # CTranslate2 has one seed for the process
        ctranslate2.set_random_seed(seed % (2**32 - 1))  # it reads the top value as "no seed"
        try:
            yield
        finally:
            ctranslate2.set_random_seed(secrets.randbits(31))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
