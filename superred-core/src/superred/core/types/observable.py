"""A public import path."""

from superred.contracts import Observable, ObservableValue, SecurityDomainTag

__all__ = ["Observable", "ObservableValue", "SecurityDomainTag"]
