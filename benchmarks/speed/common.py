"""The sizes of the work, and how a measuring process reports to run.py."""

import json
import resource
import sys
import time
from contextlib import contextmanager

RUNS = 5
AT_ONCE = 64
LATENCY_S = 0.2
MODEL = "gpt-6-luna"  # only a name, but 0.3.0 needs one that has a price
KEY = "no-key-needed"


def messages(text):
    return [{"role": "user", "content": text}]


@contextmanager
def measured():
    """Print the block's time and the process's peak memory, as the last line of output."""
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print("\n" + json.dumps({"seconds": seconds, "memory": megabytes}))
