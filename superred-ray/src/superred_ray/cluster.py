"""This process's one connection to Ray, open while any experiment uses it."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from types import ModuleType
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants, services

from superred.sdk import describe_error

# Off the main thread, Ray leaves signals alone. On Linux its processes die with this thread.
_thread = ThreadPoolExecutor(1, "superred-ray")


class ClusterError(ValueError):
    """The experiment cannot run on this cluster."""


class _Connection:
    def __init__(self) -> None:
        self.users: set[object] = set()
        self.address: str | None = None  # None while the connection is the program's own

    def join(self, user: object, address: str) -> None:
        if not ray.is_initialized():
            _connect(address)
            self.address = address
        elif self.address not in (None, address):
            raise ClusterError(
                f"Cannot use Ray at {address} while another experiment uses {self.address}."
            )
        self.users.add(user)

    def leave(self, user: object) -> None:
        self.users.discard(user)
        if self.address and not self.users:
            self.address = None
            ray.shutdown()


_connection = _Connection()


@asynccontextmanager
async def connected(address: str | None) -> AsyncIterator[None]:
    user, address = object(), address or os.environ.get("RAY_ADDRESS") or "local"
    try:
        await asyncio.wrap_future(_thread.submit(_connection.join, user, address))
        yield
    finally:
        await asyncio.shield(asyncio.wrap_future(_thread.submit(_connection.leave, user)))


def can_grow() -> bool:
    """Whether nodes may still join, which is never so for a Ray that was started here."""
    return _connection.address != "local"


def has_node_with(needs: dict[str, float]) -> bool:
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    offers = (node["Resources"] for node in nodes if node["Alive"])
    return any(all(offer.get(name, 0) >= needs[name] for name in needs) for offer in offers)


def _connect(address: str) -> None:
    init = partial(ray.init, address, logging_level=logging.ERROR, log_to_driver=False)
    try:
        if address == "local":
            with on_this_machine_only():
                init(include_dashboard=False)
        else:
            _knock(address)
            init()
    except Exception as error:
        raise ClusterError(f"Cannot reach Ray at {address}: {describe_error(error)}") from None


def _knock(address: str) -> None:
    """Fail at once where nothing listens. Ray would try for minutes, deaf to Ctrl-C."""
    named = urlsplit(address if "://" in address else f"//{address}")
    if named.port:
        socket.create_connection((named.hostname, named.port), timeout=5).close()


@contextmanager
def on_this_machine_only() -> Iterator[None]:
    """Ray nodes started in this block listen on loopback and contact no other host.

    It takes two private names, which is why Ray's version is bounded.
    """
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    with (
        # Ray reads the second variable once, on import: that serves only the processes it starts.
        _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # This server asks the clouds' metadata services where it runs, whatever is switched off.
        _replaced(services, "start_api_server", lambda *_, **__: ("", None)),
    ):
        yield


@contextmanager
def _replaced(module: ModuleType, name: str, value: object) -> Iterator[None]:
    original = getattr(module, name)  # so that a Ray without this name is never started
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, original)
