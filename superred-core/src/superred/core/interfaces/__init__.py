"""The classes that targets, optimizers and claims derive from."""

from superred.core.interfaces.optimizer import Optimizer
from superred.core.interfaces.security_claim import SecurityClaim
from superred.core.interfaces.target import Target
from superred.core.interfaces.task import NotApplicable, Task, TaskInfo

__all__ = ["NotApplicable", "Optimizer", "SecurityClaim", "Target", "Task", "TaskInfo"]
