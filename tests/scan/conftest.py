import pytest

from support import shop


@pytest.fixture(autouse=True)
def working_shop(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shop.serve()
