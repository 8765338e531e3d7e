"""Runs each measurement in a process and a folder of its own."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Figures(NamedTuple):
    seconds: float
    memory: float = 0.0


class Bench:
    def __init__(self, scratch, repeats):
        self._scratch = scratch
        self._repeats = repeats
        self._env = os.environ | {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or its import downloads a price list
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
            "XDG_DATA_HOME": str(scratch / "data"),
        }

    def install(self, *requirements):
        """The Python of a new environment that holds only `requirements`."""
        python = self.folder() / "bin" / "python"
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, python.parents[1]], check=True)
        self._run("uv", "pip", "install", "-q", "-p", python, *requirements)
        return python

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def once(self, script, *arguments, python=sys.executable, folder=None):
        """What `script` measures of itself."""
        output = self._run(python, HERE / script, *arguments, folder=folder)
        return Figures(**json.loads(output.splitlines()[-1]))

    def median(self, *command, **options):
        runs = [self.once(*command, **options) for _ in range(self._repeats)]
        return Figures(*map(statistics.median, zip(*runs, strict=True)))

    def in_turns(self, *commands):
        """Each command's median seconds. Taking turns, they meet the same load on the machine."""
        rounds = [[self.once(*each).seconds for each in commands] for _ in range(self._repeats)]
        return map(statistics.median, zip(*rounds, strict=True))

    def startup(self, *arguments, python=sys.executable):
        """The seconds that a whole process takes, once its bytecode is cached."""
        seconds = []
        for _ in range(1 + self._repeats):
            started = time.perf_counter()
            self._run(python, *arguments)
            seconds.append(time.perf_counter() - started)
        return statistics.median(seconds[1:])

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
