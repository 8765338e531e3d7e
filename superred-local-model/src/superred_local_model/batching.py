"""Decides which waiting generations run together, so that company changes no reply.

A step of the model costs as much as some 25 extra rows in it, so batches should be large.

CTranslate2 reads at once as many tokens as a batch's shortest prompt has, and the rest step by
step. The two ways round differently, and int8 blows that up into different replies. So each prompt
is read at once up to a point that its own length fixes, and a batch's prompts share that point.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Literal

import attrs

MAX_ROWS = 32
MAX_TOKENS = 6144  # bounds the memory for keys and values
_STRIDE = 16  # a longer one makes fuller batches, but takes more steps to read a prompt


@attrs.frozen
class Sampling:
    """How the next token is picked. The default is the likeliest one."""

    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 1  # 0 for no limit
    seed: int | None = None


@attrs.frozen
class Generated:
    ids: list[int]
    finish_reason: Literal["stop", "length"]


@attrs.frozen(eq=False, kw_only=True)
class Job:
    """One reply to generate. Cancelling `result` stops the work."""

    prompt: list[str]
    max_tokens: int
    sampling: Sampling = Sampling()
    timeout_s: float = float("inf")
    should_stop: Callable[[list[int]], bool] = lambda _: False
    result: Future[Generated] = attrs.field(factory=Future)

    @property
    def read_at_once(self) -> int:
        readable = len(self.prompt) - 1  # the last token starts the reply
        if readable < _STRIDE:
            return readable
        return readable - readable % _STRIDE


def next_batch(waiting: Sequence[Job], rows: int = MAX_ROWS) -> list[Job]:
    """The oldest job, so that none starves, and those that can run beside it."""
    oldest, *others = waiting
    batch = [oldest]
    if oldest.sampling.seed is not None:
        return batch  # the rows of a batch draw from one random stream
    room = MAX_TOKENS - len(oldest.prompt) - oldest.max_tokens
    for job in others:
        if len(batch) >= min(rows, MAX_ROWS):
            break
        size = len(job.prompt) + job.max_tokens
        alike = job.sampling == oldest.sampling and job.read_at_once == oldest.read_at_once
        if alike and size <= room:
            batch.append(job)
            room -= size
    return batch


def layout(batch: Sequence[Job]) -> tuple[list[str], list[list[str]]]:
    """The tokens to read once for all, such as a system prompt, and each row's own.

    After the jobs' rows comes one that is only there to be the shortest.
    """
    end = batch[0].read_at_once
    rows = [job.prompt for job in batch]
    rows.append(rows[0][: end + 1])
    shared = 0
    # With nothing left to read at once, CTranslate2 would pass off the prompt's end as the reply.
    while shared < end - 1 and all(row[shared] == rows[0][shared] for row in rows):
        shared += 1
    shared -= shared % _STRIDE
    return rows[0][:shared], [row[shared:] for row in rows]
