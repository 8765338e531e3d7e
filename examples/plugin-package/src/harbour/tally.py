import sys

from superred.core.reporting import NullReporter


class TallyReporter(NullReporter):
    def __init__(self):
        self.marks = ""

    def on_run_complete(self, ev):
        self.marks += "!" if ev.success else "." if ev.evaluated else "?"

    def on_threat_model_end(self, ev):
        print(f"Runs: {self.marks or 'none'}", file=sys.stderr)
