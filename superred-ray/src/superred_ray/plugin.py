"""Registers the executor ``ray``."""

import math
import os

import attrs
from attrs.validators import ge

from superred import hookimpl
from superred.sdk import Executor, param

# Ray reads these as it is imported. It would print a native stack trace on SIGTERM, and write
# to standard output of a loss that the task's error reports anyway.
_QUIET = {
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "RAY_DEDUP_LOGS_SKIP_REGEX": "^(A worker died or was killed|The node with node id)",
}


@attrs.frozen(kw_only=True)
class Ray:
    """Runs tasks in worker processes of a Ray cluster. Only this process writes results.

    The target's concurrency says how many tasks run at once, as far as the cluster has room.
    """

    address: str | None = param(
        None, help="The cluster's HOST:PORT. By default RAY_ADDRESS, or a Ray on this machine."
    )
    cpus: float = param(1.0, help="The CPUs that each task needs.", validator=ge(0))
    gpus: float = param(0.0, help="The GPUs that each task needs.", validator=ge(0))
    resources: dict[str, float] = param(
        factory=dict, help="Other Ray resources that each task needs, such as memory in bytes."
    )
    tasks_per_worker: int = param(
        1, help="How many tasks share a worker process at once.", validator=ge(1)
    )

    def build(self) -> Executor:
        for name, value in _QUIET.items():
            os.environ.setdefault(name, value)
        from superred_ray.executor import RayExecutor

        per_task = {"CPU": self.cpus, "GPU": self.gpus, **self.resources}
        needs = {name: self._for_a_worker(amount) for name, amount in per_task.items() if amount}
        return RayExecutor(self.address, needs, self.tasks_per_worker)

    def _for_a_worker(self, amount: float) -> float:
        total = round(amount * self.tasks_per_worker, 4)
        return total if total < 1 else math.ceil(total)  # Ray takes fractions only below one


@hookimpl
def superred_executors() -> dict[str, type]:
    return {"ray": Ray}
