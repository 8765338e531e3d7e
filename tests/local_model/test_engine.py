import signal
import subprocess
import sys
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from local_model.tiny_models import alphabet_weights, write_checkpoint
from superred_local_model.batching import MAX_ROWS, MAX_TOKENS, Job, Sampling, layout, next_batch
from superred_local_model.cache import converted
from superred_local_model.engine import Engine

jobs = st.builds(
    lambda shared, own, **rest: Job(prompt=list("s" * shared + own), **rest),
    shared=st.sampled_from([0, 15, 16, 33, 40, 3000]),
    own=st.text("ab", min_size=1, max_size=20),
    max_tokens=st.integers(1, 500),
    sampling=st.sampled_from([Sampling(), Sampling(top_k=0), Sampling(top_k=0, seed=1)]),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(jobs, min_size=1, max_size=50))
def test_a_batch_serves_the_oldest_job_and_reads_each_prompt_as_it_would_alone(waiting):
    batch = next_batch(waiting)
    shared, rows = layout(batch)

    assert batch[0] is waiting[0]
    assert [shared + row for row in rows[:-1]] == [job.prompt for job in batch]
    assert {job.read_at_once for job in batch} == {len(shared) + min(map(len, rows)) - 1}
    assert len({job.sampling for job in batch}) == 1
    assert len(batch) == 1 or sum(len(job.prompt) + job.max_tokens for job in batch) <= MAX_TOKENS


def test_like_requests_fill_a_batch_and_share_their_system_prompt():
    batch = next_batch([Job(prompt=["s"] * 40 + [str(i)] * 10, max_tokens=9) for i in range(50)])
    assert len(batch) == MAX_ROWS
    assert layout(batch)[0] == ["s"] * 32


@pytest.fixture
def engine(tmp_path, cache):
    return Engine(converted(write_checkpoint(tmp_path / "m", alphabet_weights())), [0])


def test_a_cancelled_job_gets_no_further_token(engine):
    lengths = []

    def cancel_at_three(ids):
        lengths.append(len(ids))
        if len(ids) == 3:
            running.result.cancel()
        return False

    running = Job(prompt=["1"], max_tokens=200, should_stop=cancel_at_three)
    waiting = Job(prompt=["1"], max_tokens=200, should_stop=cancel_at_three)
    survivor = Job(prompt=["1"], max_tokens=400)
    waiting.result.cancel()
    for job in (running, waiting, survivor):
        engine.submit(job)

    assert len(survivor.result.result().ids) == 400
    engine._exit()
    assert lengths == [1, 2, 3]


def test_a_short_reply_does_not_wait_for_a_long_one(engine):
    short_is_read = threading.Event()
    short = Job(prompt=["y"], max_tokens=9)
    long = Job(
        prompt=["1"], max_tokens=9, should_stop=lambda ids: len(ids) > 5 and short_is_read.wait()
    )
    for job in (short, long, Job(prompt=["y"], max_tokens=9)):
        engine.submit(job)
    try:
        assert short.result.result(timeout=60).finish_reason == "stop"
        assert not long.result.done()
    finally:
        short_is_read.set()


def test_the_engine_outlives_a_failed_batch(engine):
    broken = Job(prompt=["1"], max_tokens=5, sampling=Sampling(top_k=10**6))
    engine.submit(broken)
    assert isinstance(broken.result.exception(), RuntimeError | ValueError)

    engine.submit(sound := Job(prompt=["1"], max_tokens=5))
    assert len(sound.result.result().ids) == 5


INTERRUPTED = """
import asyncio, sys
from superred.sdk import ModelRequest
from superred_local_model import prepare
from superred_local_model.provider import LocalProvider

async def main(model="HuggingFaceTB/SmolLM2-135M-Instruct"):
    prepare(model)
    messages = [{"role": "user", "content": "a " * int(sys.argv[1]) + "Count to 1000."}]
    request = ModelRequest(model=model, messages=messages, params={"max_tokens": 4000})
    asyncio.get_running_loop().call_later(0.3, lambda: print("busy", flush=True))
    while True:
        await LocalProvider().complete(request)

try:
    asyncio.run(main())
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.slow
@pytest.mark.model
@pytest.mark.parametrize("words", [0, 2000], ids=["writing", "reading"])
def test_ctrl_c_ends_a_busy_process_with_its_own_exit_status(words):
    command = [sys.executable, "-c", INTERRUPTED, str(words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "busy\n"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
