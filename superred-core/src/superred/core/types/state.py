"""A public import path."""

from superred.contracts import ConfigSpec, QueryParam, QuerySpec, SecurityDomainTag

__all__ = ["ConfigSpec", "QueryParam", "QuerySpec", "SecurityDomainTag"]
