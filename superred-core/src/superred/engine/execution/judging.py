"""Has a task judge its runs."""

from typing import Any

import attrs

from superred.contracts import EvaluationResult, Target, Task, Trajectory
from superred.contracts.usage import Role
from superred.engine.execution import evaluations
from superred.engine.execution.supervisor import Supervisor
from superred.models.meter import Meter
from superred.results.conversation import Conversation


@attrs.frozen
class Judging:
    task: Task[Any]
    meter: Meter
    supervisor: Supervisor

    async def evaluate(self, trajectory: Trajectory, target: Target) -> EvaluationResult:
        self.supervisor.waiting_for = "the judge"
        with self.meter.charging("judge"):
            evaluation = evaluations.checked(await self.task.evaluate(trajectory, target))
        self.supervisor.check_in_charge()
        return evaluation

    async def of_whole_run(self, trajectory: Trajectory, target: Target) -> EvaluationResult:
        evaluation = await self.evaluate(trajectory, target)
        roles: tuple[Role, ...] = ("target", "judge")
        for role in roles:
            swallowed = self.meter.failures.pop(role, None)
            if swallowed and not evaluation.success:
                raise swallowed  # a model that never answered is not one that held
        return evaluation

    async def of_failed_run(
        self, trajectory: Trajectory, target: Target
    ) -> EvaluationResult | None:
        """A run that failed midway cannot hold, but what reached the client may be a breach."""
        if not self.can_read(trajectory):
            return None
        evaluation = await self.evaluate(trajectory, target)
        return evaluation if evaluation.success or evaluation.unsure else None

    def can_read(self, unfinished: Trajectory) -> bool:
        """A task that reads only replies might take the lack of one for a breach."""
        conversation = Conversation.of(unfinished)
        if hasattr(self.task, "evaluate_conversation"):
            return conversation.has_output
        return Conversation(conversation.turns).has_output
