import importlib
import os
from functools import partial

import pytest

from superred.sdk import component

# Ray reads this as it is imported. It keeps the driver, too, on loopback.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_raylet_start_wait_time_s"] = "120"  # noqa: SIM112 - for a busy machine


@pytest.fixture(scope="session", autouse=True)
def ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        pytest.importorskip("superred_ray")
        executor().build()  # which imports Ray, with the variables that it must be imported with
        yield importlib.import_module("ray")


@pytest.fixture(scope="module")
def cluster():
    """Two nodes with one CPU each. Only the second has the resource `licence`."""
    from ray.cluster_utils import Cluster

    from superred_ray.cluster import on_this_machine_only

    node = {"num_cpus": 1, "object_store_memory": 100 * 2**20, "include_dashboard": False}
    with on_this_machine_only():
        nodes = Cluster(initialize_head=True, head_node_args=node)
        nodes.add_node(**node, resources={"licence": 1})
        yield nodes
    nodes.shutdown()


@pytest.fixture
def on_ray(cluster):
    """Makes an executor for the cluster."""
    return partial(executor, address=cluster.address)


def executor(**params):
    return component("executor", "ray", params)
