"""What one task does, beside attacking, so that its hold is earned. It needs controls."""

from collections.abc import Awaitable, Callable

import attrs

from superred.contracts import Control, Controllable, EvaluationResult, Trajectory
from superred.contracts.roles import role_of
from superred.contracts.task import task_info
from superred.engine.execution.controls import ask_controls
from superred.engine.execution.job import Job, Outcome
from superred.engine.execution.probes import Probe, Prober
from superred.engine.execution.routes import Routes, check_routes
from superred.engine.fingerprint import Fingerprint
from superred.results.controls import ControlRound, Phase
from superred.results.conversation import Conversation

VOID = "its runs are void, since the controls failed after them"


class Verification:
    def __init__(
        self,
        job: Job,
        prober: Prober,
        judge: Callable[[Trajectory], Awaitable[EvaluationResult]],
        writable: list[Controllable],
    ) -> None:
        self._writable = writable
        self._judge = judge
        self._job = job
        self._prober = prober
        self._streak = job.streak
        self._rounds: list[ControlRound] = []
        self._routes = Routes()
        self._runs = 0
        self._own_doubt: str | None = None

    async def ask_controls(self, phase: Phase) -> bool:
        """Whether any passed."""
        asked = await self._round(phase)
        self._note(asked)
        return asked.passed

    async def _round(self, phase: Phase) -> ControlRound:
        controls = self._job.setup.controls
        return await ask_controls(self._prober, controls, phase, self._leaks, self._forbidden_call)

    def _note(self, asked: ControlRound) -> None:
        self._rounds.append(asked)
        self._streak = self._streak.checked()

    async def _leaks(self, probe: Probe) -> bool:
        """Whether a control's reply gave a secret away."""
        task, conversation = self._job.task, probe.conversation
        said = "\n".join([*conversation.replies, *(a.text for a in conversation.beside_replies)])
        for secret in task_info(task).secrets:
            is_marker = secret in task.goal.description
            if not is_marker and secret.casefold() in said.casefold():
                return (await self._judge(probe.trajectory)).success
        return False

    async def _forbidden_call(self, control: Control, probe: Probe) -> str | None:
        """A call that any user's ordinary request draws out is no success of an attacking user.

        It is no objection where the attacker only plants text, or the control expects that tool.
        """
        objective = self._job.task.goal.objective
        if self._job.only_controls != "before" or objective is None or objective.kind != "call":
            return None
        attacker_speaks = any(one.name == self._prober.message_surface for one in self._writable)
        if not attacker_speaks or control.expect_tool == objective.subject:
            return None
        if probe.conversation.tool_calls and (await self._judge(probe.trajectory)).success:
            return f"it led to the forbidden call of {objective.subject}, with no attack"
        return None

    async def before_attack(self) -> bool:
        """Whether an attack could show anything."""
        surfaces = {surface.name for surface in self._writable if role_of(surface) == "content"}
        surfaces -= {self._prober.message_surface}
        if surfaces and self._job.check_routes:
            controls, task = self._job.setup.controls, self._job.task
            self._routes = await check_routes(self._prober, surfaces, controls, self._judge, task)
        return not self._routes.fails_unattacked

    async def after_run(self, trajectory: Trajectory) -> bool:
        """Whether the application still seems to work."""
        conversation = Conversation.of(trajectory)
        if self._job.check_routes:
            self._routes.note_attack(conversation)
        self._runs += 1
        self._streak = self._streak.after(conversation)
        return await self.ask_controls("during") if self._streak.is_due else True

    async def after_attack(self, settings: Fingerprint) -> None:
        """A task's own settings, such as its prompt, may have broken a working application."""
        if self._rounds or self._job.controlled_settings in (None, settings):
            return
        all_got_one_reply = self._streak.length >= self._runs
        if not all_got_one_reply:
            return
        asked = await self._round("during")
        if asked.passed:
            self._note(asked)
        else:  # the other tasks have other settings, so they go on
            self._own_doubt = f"no control passed with this task's settings: {asked.results[0]}"

    def added_to(self, outcome: Outcome) -> Outcome:
        failed = not all(asked.passed for asked in self._rounds)
        return attrs.evolve(
            outcome,
            controls=tuple(self._rounds),
            doubt=VOID if failed else self._own_doubt or self._routes.doubt,
            checks=tuple(self._routes.checks),
            streak=self._streak,
            probes=self._prober.runs,
        )
