from dataclasses import dataclass, field

from superred.contracts.security_domain import SecurityDomainTag


@dataclass(frozen=True)
class ConfigSpec:
    """A setting that a task may give a target before the attack."""

    name: str
    security_domain: SecurityDomainTag
    description: str


@dataclass(frozen=True)
class QueryParam:
    name: str
    description: str


@dataclass(frozen=True)
class QuerySpec:
    """A question that a task may ask a target after a run."""

    name: str
    description: str
    params: list[QueryParam] = field(default_factory=list)
