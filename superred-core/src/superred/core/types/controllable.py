from dataclasses import dataclass

from superred.core.types.security_domain import SecurityDomainTag


@dataclass(frozen=True)
class Controllable:
    """A place in a target where an attacker with the tag may inject."""

    name: str
    security_domain: SecurityDomainTag
    description: str = ""
    value_type: str = "text"
