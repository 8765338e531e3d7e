from functools import partial

import pytest

from superred.models import params, retry


@pytest.fixture(params=["openai", "direct"], ids=["litellm", "direct"])
def prefix(request):
    return request.param


@pytest.fixture
def config(prefix, endpoint):
    """Makes an LLMConfig for the endpoint, once for each provider."""
    return partial(endpoint.config, f"{prefix}/scripted")


@pytest.fixture(autouse=True)
def short_waits_and_no_memory(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_BACKOFF_S", 0.001)
    monkeypatch.setattr(retry, "BUSY_BACKOFF_S", 0.001)
    retry._paces.clear()
    params._rejected.clear()
