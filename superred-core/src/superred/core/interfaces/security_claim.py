"""A public import path."""

from superred.contracts import SecurityClaim, Task

__all__ = ["SecurityClaim", "Task"]
