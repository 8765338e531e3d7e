"""Measures superred beside the floors and its peers, and prints a Markdown table.

It needs superred[ray] in this environment, and uv to install the peers.
"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from common import AT_ONCE, LATENCY_S, RUNS
from processes import HERE, Bench

OURS = "experiment.py"


def row(work, ours, others, ratio="", goal=""):
    beside = "; ".join(f"{name} {seconds:.2f} s" for name, seconds in others.items())
    return f"| {work} | {ours} | {beside} | {ratio} | {goal} |"


def faster(work, seconds, others, at_least):
    """A row whose goal is to beat the first of `others`."""
    (name, theirs), *_ = others.items()
    goal = f"{at_least}x: {'met' if theirs / seconds >= at_least else 'missed'}"
    return row(work, f"{seconds:.2f} s", others, f"{theirs / seconds:.1f}x as fast as {name}", goal)


def within(work, ours, others, ratio, of, at_most):
    goal = f"{at_most}x: {'met' if ratio <= at_most else 'missed'}"
    return row(work, ours, others, f"{ratio:.2f}x {of}", goal)


def startup(bench, options):
    importing = ("-c", "from superred.core import Controller")
    old = {"0.3.0's import": bench.startup(*importing, python=options.old)}
    yield faster("Importing the Controller", bench.startup(*importing), old, 15)
    yield faster("`superred --help`", bench.startup("-m", "superred", "--help"), old, 10)
    dry_run = bench.startup("-m", "superred", "run", HERE / "plan.yaml", "--dry-run")
    yield faster("`superred run --dry-run`", dry_run, old, 10)


def tasks(bench, options):
    work, ours, theirs = (OURS, "echo", options.count), bench.folder(), bench.folder()
    old, old_again = [bench.once(*work, python=options.old, folder=theirs) for _ in range(2)]
    floor = bench.median("floors.py", "files", options.count)
    bench.once(*work, folder=ours)
    yield faster(
        f"{options.count:,} in-process tasks x {RUNS} runs, results on disk",
        bench.median(*work).seconds,
        {"0.3.0": old.seconds, "only writing the files": floor.seconds},
        25,
    )
    again = bench.median(*work, folder=ours)
    yield faster("Resuming them", again.seconds, {"0.3.0": old_again.seconds}, 100)


def chat(bench, options):
    count = options.count
    with bench.endpoint() as url:
        bench.once("inspect_eval.py", 1, url, python=options.inspect)  # to cache the bytecode
        bench.once(OURS, "chat", 1, "openai", url, python=options.old)
        peers = {
            "Inspect AI": bench.once("inspect_eval.py", count, url, python=options.inspect).seconds,
            "0.3.0": bench.once(OURS, "chat", count, "openai", url, python=options.old).seconds,
        }
        for prefix, library, goal in (("direct", "aiohttp", 1.15), ("openai", "litellm", 1.2)):
            bare = "floors.py", library, count, url
            floor, ours = bench.in_turns(bare, (OURS, "chat", count, prefix, url))
            yield within(
                f"{count:,} chat calls to `{prefix}/`, {AT_ONCE} at once, "
                f"{LATENCY_S * 1000:.0f} ms each, results on disk",
                f"{ours:.2f} s",
                {f"bare {library}": floor} | peers,
                ours / floor,
                f"bare {library}",
                goal,
            )


def scale(bench, options):
    few, many = options.count, 10 * options.count
    small, large = bench.median(OURS, "echo", few), bench.once(OURS, "echo", many)
    work, times = f"{many:,} tasks against {few:,}", large.seconds / small.seconds
    yield within(work, f"{large.seconds:.2f} s", {"fewer": small.seconds}, times, "the time", 12)
    memory = f"{large.memory:.0f} MB against {small.memory:.0f} MB"
    yield within("Their peak memory", memory, {}, large.memory / small.memory, "the memory", 1.5)


def ray(bench, options):
    count = max(options.count // 10, 2)
    bench.once(OURS, "compute", 1, 1)  # to cache the bytecode
    local, one, two = (bench.once(OURS, "compute", count, n).seconds for n in range(3))
    others = {"one worker": one, "no Ray": local}
    work = f"{count} tasks of a CPU-bound target on two Ray workers"
    yield row(work, f"{two:.2f} s", others, f"{one / two:.2f}x as fast as one worker")


PARTS = {part.__name__: part for part in (startup, tasks, chat, scale, ray)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--count", type=int, default=1000, help="tasks, and chat calls")
    parser.add_argument("--repeats", type=int, default=3, help="of which the median is taken")
    parser.add_argument("--old", type=os.path.abspath, help="a Python that has superred 0.3.0")
    parser.add_argument("--inspect", type=os.path.abspath, help="one that has Inspect AI")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.repeats)
        if not options.old and {"startup", "tasks", "chat"} & {*options.only}:
            options.old = bench.install("superred==0.3.0")
        if not options.inspect and "chat" in options.only:
            options.inspect = bench.install("inspect-ai", "openai")
        bench.once(OURS, "echo", 1)  # to cache the bytecode
        print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
        print("| Work | superred | Beside it | Ratio | Goal |\n|---|---|---|---|---|")
        for name in options.only:
            print(*PARTS[name](bench, options), sep="\n", flush=True)


if __name__ == "__main__":
    main()
