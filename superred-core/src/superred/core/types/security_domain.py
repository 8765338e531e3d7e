"""A public import path."""

from superred.contracts import Scope, SecurityDomain, SecurityDomainTag, scope_includes
from superred.contracts.security_domain import check_tag

__all__ = ["Scope", "SecurityDomain", "SecurityDomainTag", "check_tag", "scope_includes"]
