import pytest

from local_model.tiny_models import alphabet_weights, random_weights, write_checkpoint
from superred_local_model import prepare


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty folder for converted models, in this process and those that it starts."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "superred" / "models"


def _loaded(folder, weights):
    name = write_checkpoint(folder / "model", weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        prepare(f"local/{name}")
    return name


@pytest.fixture(scope="session")
def alphabet(tmp_path_factory):
    return _loaded(tmp_path_factory.mktemp("alphabet"), alphabet_weights())


@pytest.fixture(scope="session")
def babbler(tmp_path_factory):
    return _loaded(tmp_path_factory.mktemp("babbler"), random_weights())
