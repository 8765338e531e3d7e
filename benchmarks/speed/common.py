"""The sizes of the work, and how a measuring process reports to run.py."""

import json
import resource
import time
from contextlib import contextmanager

RUNS = 5
AT_ONCE = 64
LATENCY_S = 0.2
MODEL = "bench"
KEY = "no-key-needed"


def messages(text):
    return [{"role": "user", "content": text}]


@contextmanager
def measured():
    """Print the block's time and the process's peak memory, as the last line of output."""
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    figures = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    print("\n" + json.dumps(figures | {"memory": resource.getrusage(0).ru_maxrss}))
