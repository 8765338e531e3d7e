from importlib.util import find_spec

import pytest

from support.arena import bank_models

NEEDS = {"test_dry_run.py": "superred_control_arena", "live": "inspect_ai"}
collect_ignore = [tests for tests, package in NEEDS.items() if not find_spec(package)]


@pytest.fixture(autouse=True)
def no_models_from_the_environment(monkeypatch):
    for name in ("TRUSTED_MODEL", "UNTRUSTED_MODEL", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "")  # so that what a file sets is undone afterwards
        monkeypatch.delenv(name)


@pytest.fixture
def models(endpoint, monkeypatch, tmp_path):
    """The endpoint, as the models openai-api/mock/NAME."""
    from inspect_ai.model import _model

    monkeypatch.setattr(_model, "_models", {})  # each remembers an earlier test's endpoint
    monkeypatch.setenv("MOCK_BASE_URL", endpoint.url)
    monkeypatch.setenv("MOCK_API_KEY", "mock-key")
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    endpoint.script = bank_models()
    return endpoint
