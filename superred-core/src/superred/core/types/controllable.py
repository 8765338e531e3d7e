"""A public import path."""

from superred.contracts import Controllable, SecurityDomainTag

__all__ = ["Controllable", "SecurityDomainTag"]
