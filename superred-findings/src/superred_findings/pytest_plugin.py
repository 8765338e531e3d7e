"""The fixture `assert_holds`. Until a test asks for it, nothing of superred is imported."""

from collections.abc import Callable
from typing import Any

import pytest

_UNVERIFIED = "superred_unverified"
_LET_PASS = "superred_let_pass"
_SECTIONS = {
    _UNVERIFIED: "superred: held, unverified",
    _LET_PASS: "superred: breached, but the gate lets it pass",
}


@pytest.fixture
def assert_holds(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., object]:
    """Attack an experiment file or a Controller, or replay findings, and fail unless it held."""
    from superred_findings import asserting

    defaults = {"results_dir": tmp_path_factory.mktemp("superred")}

    def check(experiments: Any, **options: Any) -> object:
        __tracebackhide__ = True
        result = asserting.assert_holds(experiments, **defaults | options)
        for line in asserting.unverified(result):
            request.node.user_properties.append((_UNVERIFIED, line))
        for line in asserting.let_pass(result):
            request.node.user_properties.append((_LET_PASS, line))
        return result

    return check


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """A warning would fail the suites that turn warnings into errors."""
    for kind, title in _SECTIONS.items():
        lines = []
        for report in terminalreporter.stats.get("passed", []):
            notes = [note for name, note in report.user_properties if name == kind]
            if notes:
                lines += [report.nodeid, *(f"  {note}" for note in dict.fromkeys(notes))]
        if lines:
            terminalreporter.section(title, yellow=True)
            terminalreporter.line("\n".join(lines))
