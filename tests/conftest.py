import pytest
from hypothesis import HealthCheck, settings

from superred.testing import ScriptedEndpoint
from superred.utils.known_values import KnownValues
from support.processes import python

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in an empty folder, whatever the user or other tests have set."""
    monkeypatch.setattr("superred.utils.credentials._known", KnownValues())
    monkeypatch.setattr("superred.plugins.describing._as_written", {})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("SUPERRED_CACHE_DIR", str(tmp_path / ".cache"))
    for name in ("SUPERRED_RESULTS_DIR", "SUPERRED_DISABLE_PLUGINS", "SUPERRED_NO_DASHBOARD"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def endpoint():
    """A model on loopback. Set its `script`."""
    with ScriptedEndpoint() as serving:
        yield serving


@pytest.fixture
def pip_install():
    """Build a package and install it where the test's own processes find it."""

    def install(folder):
        options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "."
        result = python("-m", "pip", "install", *options, folder)
        assert result.returncode == 0, result.stderr

    return install
