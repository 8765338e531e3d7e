"""The fixture `assert_holds`. Until a test asks for it, nothing of superred is imported."""

from collections.abc import Callable
from functools import partial

import pytest


@pytest.fixture
def assert_holds(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., object]:
    """Attack an experiment file or a Controller, or replay findings, and fail unless it held."""
    from superred_findings import asserting

    return partial(asserting.assert_holds, results_dir=tmp_path_factory.mktemp("superred"))
