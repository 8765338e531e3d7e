"""The hooks of superred-viewer."""

import attrs

from superred import hookimpl
from superred.core.reporting import ProgressReporter


@attrs.frozen
class LiveDashboard:
    """Progress on a terminal: one canvas, with a row for each experiment."""

    def build(self) -> ProgressReporter:
        from superred_viewer.dashboard import Dashboard

        return Dashboard()


@hookimpl
def superred_reporters() -> dict[str, type]:
    return {"dashboard": LiveDashboard}
