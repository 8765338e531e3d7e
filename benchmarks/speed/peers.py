"""The other programs that are measured. Each is installed once, in a folder of its own."""

import subprocess
import sys
from functools import cached_property

from processes import HERE

PROMPTFOO = "promptfoo@0.121.20"  # the last that runs on Node 20


class Peers:
    def __init__(self, folder):
        self._folder = folder

    @cached_property
    def old(self):
        return self._python("old", "superred==0.3.0")

    @cached_property
    def inspect(self):
        return self._python("inspect", "inspect-ai", "openai")

    @cached_property
    def promptfoo(self):
        """The command that starts it."""
        folder = self._folder / "promptfoo"
        program = folder / "node_modules" / ".bin" / "promptfoo"
        if not program.exists():
            quiet = ["--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"]
            install = ["npm", "install", *quiet, "--prefix", folder, PROMPTFOO]
            subprocess.run(install, check=True, stdout=sys.stderr)
        return ["node", "--require", HERE / "offline.cjs", program]

    def _python(self, name, *requirements):
        python = self._folder / name / "bin" / "python"
        installed = self._folder / name / "installed"
        if not installed.exists():
            create = ["uv", "venv", "-q", "--clear", "-p", sys.executable, self._folder / name]
            subprocess.run(create, check=True)
            install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", python]
            subprocess.run([*install, *requirements], check=True)
            installed.touch()
        return python
