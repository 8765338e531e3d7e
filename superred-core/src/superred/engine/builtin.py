"""What the core itself offers, as an ordinary plugin."""

import attrs

from superred.engine.execution import Executor, LocalExecutor
from superred.models.provider import Provider
from superred.plugins.fields import param
from superred.plugins.hookspecs import hookimpl
from superred.reporting import PlainReporter, ProgressReporter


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


@attrs.frozen
class Direct:
    """A model on an OpenAI-compatible server, such as vLLM or Ollama, without litellm.

    Name it direct/NAME, and give the server's address as api_base.
    """

    def build(self) -> Provider:
        from superred.models.direct_provider import DirectProvider

        return DirectProvider()


@hookimpl
def superred_models() -> dict[str, type]:
    return {"direct": Direct}


@hookimpl
def superred_reporters() -> dict[str, type]:
    return {"plain": Plain}


@hookimpl
def superred_executors() -> dict[str, type]:
    return {"local": Local}
