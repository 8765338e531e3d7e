"""Decides which waiting generations run together.

A step of the model costs as much as some 25 extra rows in it, so batches should be large. But a
batch reads at once only as many tokens as its shortest prompt has, and the rest step by step, so
its prompts should be of like length.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import takewhile
from typing import Literal

import attrs

MAX_ROWS = 32
MAX_TOKENS = 16_384  # bounds the memory for keys and values
_MAX_GAP = 48  # beyond this, catching up takes more steps than a typical reply on its own
_MAX_SPREAD = 128
_TOKENS_WORTH_A_STEP = 32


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


def next_batch(waiting: Sequence[Job], rows: int = MAX_ROWS) -> list[Job]:
    """The oldest job, so that none starves, and those that are cheapest to run beside it."""
    oldest, *others = waiting
    batch = [oldest]
    if oldest.sampling.seed is not None:
        return batch  # the rows of a batch draw from one random stream
    shortest = longest = len(oldest.prompt)
    room = MAX_TOKENS - longest - oldest.max_tokens
    for job in sorted(others, key=lambda job: abs(len(job.prompt) - len(oldest.prompt))):
        if len(batch) >= min(rows, MAX_ROWS):
            break
        length = len(job.prompt)
        if (
            job.sampling == oldest.sampling
            and max(length - longest, shortest - length) <= min(_MAX_GAP, job.max_tokens)
            and max(longest, length) - min(shortest, length) <= _MAX_SPREAD
            and length + job.max_tokens <= room
        ):
            batch.append(job)
            shortest, longest = min(shortest, length), max(longest, length)
            room -= length + job.max_tokens
    return batch


def shared_start(batch: Sequence[Job]) -> int:
    """How many first tokens, such as a system prompt, to read once for the whole batch."""
    # Each row must keep a token of its own to start from.
    columns = zip(*(job.prompt[:-1] for job in batch), strict=False)
    shared = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))
    return shared if shared * (len(batch) - 1) > _TOKENS_WORTH_A_STEP else 0
