"""Starting without a cluster, and what is refused before any task runs."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

from superred.sdk import SpecError, component
from support.parts import TESTS, Says, controller
from support.remote import has_ended, until

PROGRAM = """
import os, sys
from functools import partial

import superred
from support.parts import Says, controller
from support.remote import Traced

target = partial(Traced, os.getcwd())
try:
    superred.run(controller(Says(prompt="a"), Says(prompt="wait"), target=target, executor="ray"))
except KeyboardInterrupt:
    sys.exit(130)
"""


async def test_without_an_address_a_local_ray_runs_until_ctrl_c(tmp_path):
    program = subprocess.Popen(
        [sys.executable, "-c", PROGRAM],
        env=os.environ | {"PYTHONPATH": str(TESTS)},
        start_new_session=True,
    )
    try:
        await until(lambda: (tmp_path / "wait try 2").exists() or program.poll() is not None)
        os.killpg(program.pid, signal.SIGINT)  # as a terminal does
        assert await asyncio.to_thread(program.wait) == 130
    finally:
        program.kill()
    assert len(list(tmp_path.glob("*/*/tasks/*/trajectories/*.json"))) == 3
    worker = (tmp_path / "wait teardown").read_text()
    await until(lambda: has_ended(worker))


async def test_resources_that_this_machine_lacks_are_refused(ray):
    executor = component("executor", "ray", {"resources": {"licence": 2}})
    with pytest.raises(ValueError, match="No Ray node has what one worker needs: 1 CPU, 2 licence"):
        await controller(executor=executor).run()
    assert not ray.is_initialized()


async def test_a_local_ray_is_on_loopback_and_has_no_server_that_asks_for_cloud_metadata(ray):
    from superred_ray.cluster import connected

    async with connected("local"):
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        assert "dashboard" not in ray._private.worker._global_node.all_processes


async def test_an_address_where_nothing_listens_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ValueError, match=f"Cannot reach Ray at {address}"):
            await controller(executor=component("executor", "ray", {"address": address})).run()


async def test_a_task_that_cannot_be_pickled_is_refused():
    task = Says()
    task.lock = threading.Lock()
    with pytest.raises(ValueError, match=r"Task 1 cannot be sent.*lock"):
        await controller(task, executor="ray").run()


@pytest.mark.parametrize("params", [{"cpus": -1}, {"tasks_per_worker": 0}])
def test_an_impossible_amount_is_refused(params):
    with pytest.raises(SpecError, match=next(iter(params))):
        component("executor", "ray", params)
