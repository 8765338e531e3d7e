"""Runs each measurement in a process and a folder of its own."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent

# With these and offline.cjs, nothing that is measured asks another host.
_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
}


class Figures(NamedTuple):
    seconds: float
    memory: float = 0.0
    cpu_seconds: float = 0.0


def median(runs):
    return Figures(*map(statistics.median, zip(*runs, strict=True)))


class Bench:
    def __init__(self, scratch, repeats):
        self._scratch = scratch
        self._repeats = repeats
        self._env = {name: value for name, value in os.environ.items() if not _is_a_proxy(name)}
        self._env |= _OFFLINE | {
            "PYTHONDONTWRITEBYTECODE": "",
            "XDG_DATA_HOME": str(scratch / "data"),
            "PROMPTFOO_CONFIG_DIR": "promptfoo",  # in the measurement's own folder
        }

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def file(self, name, content):
        path = self.folder() / name
        path.write_text(json.dumps(content))
        return path

    def script(self, name, *arguments, python=sys.executable, folder=None):
        """What a script of the benchmark measures of itself."""
        output = self._run(python, HERE / name, *arguments, folder=folder)
        return Figures(**json.loads(output.splitlines()[-1]))

    def process(self, *command):
        """The time that a whole process takes."""
        started, cpu_before = time.perf_counter(), _cpu_of_children()
        self._run(*command)
        return Figures(time.perf_counter() - started, cpu_seconds=_cpu_of_children() - cpu_before)

    def in_turns(self, *measurements):
        """The medians of each. Taking turns, they meet the same load on the machine."""
        rounds = [[measure() for measure in measurements] for _ in range(self._repeats)]
        return [median(runs) for runs in zip(*rounds, strict=True)]

    @contextmanager
    def endpoint(self):
        command = [sys.executable, HERE / "server.py"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=self._env) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()

    def _run(self, *command, folder=None):
        ran = subprocess.run(
            list(map(str, command)),
            cwd=folder or self.folder(),
            env=self._env,
            capture_output=True,
            text=True,
        )
        if ran.returncode:
            sys.exit(f"{' '.join(ran.args)} failed:\n{ran.stdout}{ran.stderr}")
        return ran.stdout


def _is_a_proxy(variable):
    return variable.lower().endswith("_proxy")


def _cpu_of_children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
