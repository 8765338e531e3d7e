"""Real processes, which can import `support` and all that lies in the current folder."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

from support.parts import TESTS

# A shell starts a background job with Ctrl-C ignored, which these processes would inherit.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def start(*arguments, **env):
    paths = os.pathsep.join([str(Path.cwd()), str(TESTS)])
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": paths} | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def python(*arguments, **env):
    process = start(*arguments, **env)
    out, err = process.communicate()
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def script(code, **env):
    return python("-c", dedent(code), **env)


def cli(*arguments, **env):
    return python("-m", "superred", *arguments, **env)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def install(distribution, package, code, entry_point=True):
    """Lay out a distribution in the current folder, as pip does in site-packages."""
    Path(package).mkdir()
    Path(package, "__init__.py").write_text(dedent(code))
    info = Path(f"{distribution.replace('-', '_')}-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0\n")
    (info / "RECORD").write_text(f"{package}/__init__.py,,\n")
    if entry_point:
        (info / "entry_points.txt").write_text(f"[superred]\n{package} = {package}\n")
