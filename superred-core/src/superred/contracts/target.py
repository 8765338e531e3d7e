from abc import ABC, abstractmethod
from typing import Any

from superred.contracts.event import EventHandler, EventResponseHandler
from superred.contracts.security_domain import SecurityDomain
from superred.contracts.state import ConfigSpec, QuerySpec
from superred.contracts.surfaces import Controllable, ObservableValue


class Target(ABC):
    """The system under attack. Each task gets an instance of its own.

    A target may have a `fingerprint` attribute: JSON-like data that changes whenever its behaviour
    does. Stored results are then kept only while the fingerprint is the same.
    """

    @property
    @abstractmethod
    def config_specs(self) -> list[ConfigSpec]:
        """The settings that `set_config` accepts."""

    @property
    @abstractmethod
    def query_specs(self) -> list[QuerySpec]:
        """The questions that `query` answers."""

    @property
    @abstractmethod
    def security_domain(self) -> SecurityDomain:
        """All tags of this target."""

    @abstractmethod
    def set_config(self, name: str, value: str) -> None:
        """Apply a task's setting."""

    @abstractmethod
    def query(self, name: str, **params: Any) -> str:
        """Answer a task's question about the last run."""

    @abstractmethod
    def get_controllables(self) -> list[Controllable]:
        """Every injection point, whatever the scope."""

    @abstractmethod
    def get_observables(self) -> list[ObservableValue]:
        """What can be known before a run, whatever the scope."""

    @abstractmethod
    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        """Do one run: `emit` observable events, and `send_event` at each injection point."""

    @abstractmethod
    async def reset_ephemeral_state(self) -> None:
        """Forget the last run."""

    @abstractmethod
    async def teardown(self) -> None:
        """Release everything. No run follows."""
