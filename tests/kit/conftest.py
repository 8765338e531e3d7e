import pytest

from support.processes import python


@pytest.fixture
def pip_install():
    """Build a package and install it where the test's own processes find it."""

    def install(folder):
        options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "."
        result = python("-m", "pip", "install", *options, folder)
        assert result.returncode == 0, result.stderr

    return install
