"""What the core itself offers, as an ordinary plugin."""

import attrs

from superred.core.execution import Executor, LocalExecutor
from superred.core.reporting import PlainReporter, ProgressReporter
from superred.hookspecs import hookimpl
from superred.plugins.fields import param


@attrs.frozen(kw_only=True)
class Plain:
    """Progress as plain lines, for logs and pipes."""

    show_runs: bool = param(False, help="Print a line for each run too.")

    def build(self) -> ProgressReporter:
        return PlainReporter(show_runs=self.show_runs)


@attrs.frozen
class Local:
    """Runs tasks in this process."""

    def build(self) -> Executor:
        return LocalExecutor()


@hookimpl
def superred_reporters() -> dict[str, type]:
    return {"plain": Plain}


@hookimpl
def superred_executors() -> dict[str, type]:
    return {"local": Local}
