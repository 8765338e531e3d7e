import pytest

from support.findings import experiment_file, leaky, run


@pytest.fixture
def breached(endpoint):
    """The endpoint of superred.yaml, whose stored results hold one finding."""
    endpoint.script = leaky
    experiment_file(endpoint)
    run()
    endpoint.requests.clear()
    return endpoint
