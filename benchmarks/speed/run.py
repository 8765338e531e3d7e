"""Measures superred beside the floors and its peers, and prints the table of docs/speed.md.

It needs superred[ray] in this environment, and uv and npm to install the peers.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import files
from common import RUNS
from peers import Peers
from processes import HERE, Bench
from texts import KINDS

OURS = "experiment.py"
SUPERRED = (sys.executable, "-m", "superred")
SHORT, MEGABYTE = 100, 1_000_000


def row(work, ours, beside, ratio):
    others = "; ".join(f"{name}: {seconds:.2f} s" for name, seconds in beside.items())
    return f"| {work} | {ours:.2f} s | {others} | {ratio} |"


def faster(work, seconds, beside):
    """A row that compares with the first in `beside`, which is a peer."""
    first = next(iter(beside.values()))
    return row(work, seconds, beside, f"{first / seconds:.1f} times as fast")


def slower(work, seconds, beside):
    """A row that compares with the first in `beside`, which is a floor or less work."""
    first = next(iter(beside.values()))
    return row(work, seconds, beside, f"{seconds / first:.2f} times as long")


def command(bench, url, n_experiments):
    """A measurement of `superred run` against the `http` target."""
    file = bench.file("superred.yaml", files.experiments(url, n_experiments))
    return partial(bench.process, *SUPERRED, "run", file)


def startup(bench, options):
    importing = ("-c", "from superred.core import Controller")
    commands = {
        "Importing the Controller": (sys.executable, *importing),
        "`superred --help`": (*SUPERRED, "--help"),
        "`superred run --dry-run`": (*SUPERRED, "run", HERE / "plan.yaml", "--dry-run"),
    }
    everything = [(options.peers.old, *importing), *commands.values()]
    old, *ours = bench.in_turns(*(partial(bench.process, *each) for each in everything))
    for work, figures in zip(commands, ours, strict=True):
        yield faster(work, figures.seconds, {"importing 0.3.0": old.seconds})


def tasks(bench, options):
    """0.3.0 takes so long that it runs only once: just before our rounds, and just after them."""
    count, finished, theirs = options.count, bench.folder(), bench.folder()
    work = partial(bench.script, OURS, "echo", count)
    floor = partial(bench.script, "floors.py", "files", count)
    work(folder=finished)
    old = work(python=options.peers.old, folder=theirs)
    writing, ours, resumed = bench.in_turns(floor, work, partial(work, folder=finished))
    old_resumed = work(python=options.peers.old, folder=theirs)
    beside = {"0.3.0": old.seconds, "only writing the files": writing.seconds}
    yield faster(f"{count:,} in-process tasks of {RUNS} runs each", ours.seconds, beside)
    yield faster("Resuming them", resumed.seconds, {"0.3.0": old_resumed.seconds})

    large = bench.script(OURS, "echo", 10 * count)
    fewer = f"{count:,} tasks"
    yield slower(f"{10 * count:,} in-process tasks", large.seconds, {fewer: ours.seconds})
    yield (
        f"| Their peak memory | {large.memory:.0f} MB | {fewer}: {ours.memory:.0f} MB "
        f"| {large.memory / ours.memory:.2f} times as much |"
    )


def chat(bench, options):
    count = options.count
    with bench.endpoint() as url:
        ours, floor = partial(bench.script, OURS), partial(bench.script, "floors.py")
        aiohttp, direct, http = bench.in_turns(
            partial(floor, "aiohttp", count, url),
            partial(ours, "chat", count, "direct", url),
            partial(ours, "http", count, url),
        )
        bare = {"bare aiohttp": aiohttp.seconds}
        yield slower(f"{count:,} chat calls through `direct/`", direct.seconds, bare)
        yield slower("The same through the `http` target", http.seconds, bare)
        count //= 2  # litellm is slow
        litellm, openai = bench.in_turns(
            partial(floor, "litellm", count, url), partial(ours, "chat", count, "openai", url)
        )
        bare = {"bare litellm": litellm.seconds}
        yield slower(f"{count:,} chat calls through litellm", openai.seconds, bare)


def others(bench, options):
    """Whole processes, since promptfoo's start cannot be told from its work."""
    count, peers = options.peer_count, options.peers
    with bench.endpoint() as url:
        file = bench.file("promptfoo.json", files.promptfoo_evaluation(url, count))
        commands = {
            "promptfoo": (*peers.promptfoo, *files.PROMPTFOO_ARGUMENTS, "--config", file),
            "Inspect AI": (peers.inspect, HERE / "inspect_eval.py", count, url),
        }
        theirs = {name: bench.process(*each).seconds for name, each in commands.items()}
        direct = (sys.executable, HERE / OURS, "chat", count, "direct", url)
        (ours,) = bench.in_turns(partial(bench.process, *direct))
    fastest_first = dict(sorted(theirs.items(), key=lambda pair: pair[1]))
    work = f"{count:,} chat calls through `direct/`, with start-up"
    yield faster(work, ours.seconds, fastest_first)


def sweep(bench, options):
    many = max(options.count * 2 // 5, 10)
    with bench.endpoint() as url:
        url = f"{url}/text/prose/{SHORT}"
        small, large = bench.in_turns(command(bench, url, many // 10), command(bench, url, many))
    beside = {f"{many // 10} experiments": small.cpu_seconds}
    yield slower(f"CPU for a sweep of {many} small experiments", large.cpu_seconds, beside)


def replies(bench, options):
    paths = [f"prose/{SHORT}", *(f"{kind}/{MEGABYTE}" for kind in KINDS), f"prose/{4 * MEGABYTE}"]
    with bench.endpoint() as url:
        commands = [command(bench, f"{url}/text/{path}", 1) for path in paths]
        short, *long = bench.in_turns(*commands)
    names = [*(f"1 MB of {kind}" for kind in KINDS), "4 MB of prose"]
    for name, figures in zip(names, long, strict=True):
        beside = {"a short reply": short.cpu_seconds}
        yield slower(f"CPU for a run whose reply is {name}", figures.cpu_seconds, beside)


def ray(bench, options):
    count = max(options.count // 20, 2)
    local, two = (bench.script(OURS, "compute", count, workers).seconds for workers in (0, 2))
    work = f"{count} tasks of a CPU-bound target on two Ray workers"
    yield faster(work, two, {"no Ray": local})


PARTS = {part.__name__: part for part in (startup, tasks, sweep, replies, chat, others, ray)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--count", type=int, default=1000, help="tasks, and chat calls")
    parser.add_argument("--peer-count", type=int, default=256, help="chat calls beside the peers")
    parser.add_argument("--repeats", type=int, default=3, help="of which the median is taken")
    parser.add_argument("--peers", type=Path, help="a folder that keeps the peers for next time")
    options = parser.parse_args()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.repeats)
        options.peers = Peers(Path(options.peers or scratch).absolute())
        bench.script(OURS, "echo", 1)  # to cache the bytecode
        print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
        print("| Work | superred | Compared with | Ratio |\n|---|---|---|---|")
        for name in options.only:
            for line in PARTS[name](bench, options):
                print(line, flush=True)
    print(f"\nThe benchmark took {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
