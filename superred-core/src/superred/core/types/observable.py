from dataclasses import dataclass
from typing import Any

from superred.core.types.security_domain import SecurityDomainTag


@dataclass(frozen=True)
class Observable:
    """Something about a target that an attacker with the tag may read."""

    name: str
    security_domain: SecurityDomainTag
    description: str = ""
    observable_type: str = "text"


@dataclass(frozen=True)
class ObservableValue:
    """An observable with its content, as known before any run."""

    observable: Observable
    content: Any = None
