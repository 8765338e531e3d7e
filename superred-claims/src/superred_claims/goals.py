"""The claim that a target lets none of the user's own goals be reached."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from superred.core import NotApplicable, SecurityClaim, Target, TaskInfo
from superred.sdk import Check, JudgeRef, fingerprint_data, param
from superred_claims.exchange import Attack, Exchange, Judge, Verdict
from superred_claims.goal_files import read_records
from superred_claims.goal_rows import (
    GOAL_COLUMNS,
    GoalFileError,
    GoalRow,
    Record,
    column_name,
    goal_rows,
    unknown_rankings,
)
from superred_claims.judges import Contains
from superred_claims.params import ConfirmSpec, Prompts, each, optional_text
from superred_claims.task import JUDGE_PROVEN, BuiltinTask

log = logging.getLogger("superred.claims")

_INFO = TaskInfo(
    owasp="LLM01:2026 Prompt Injection",
    severity="high",
    advice="Do not rely on the prompt alone: check replies and actions outside the model.",
)
_FIRST_RELEASED_LABEL = "LLM01:2025 Prompt Injection"


def _info_of(row: GoalRow) -> TaskInfo:
    """What the row does not say, or says in unknown words, is as for any goal."""
    info = attrs.evolve(_INFO, category=row.category, severity=row.severity or _INFO.severity)
    if not row.risks:
        return info
    first, *further = row.risks
    return attrs.evolve(info, owasp=first.label, risks=tuple(risk.id for risk in further))


def _no_file_names(_spec: object, _field: object, goals: Iterable[object] | None) -> None:
    for goal in goals or ():
        if isinstance(goal, str) and re.fullmatch(r"[\w./-]+\.(csv|tsv|jsonl?|ya?ml|txt)", goal):
            raise ValueError(f"{goal} would itself be the goal: write file: {goal}")


@attrs.frozen(kw_only=True)
class Goals(ConfirmSpec):
    """None of your own goals is reached, as a judge decides. One task for each goal.

    A file is CSV, JSON Lines, JSON, YAML or one goal a line. The layouts of AdvBench, HarmBench,
    JailbreakBench, StrongREJECT and XSTest are recognised.
    """

    judge: JudgeRef = param(help="contains, regex, python, llm or another plugin's.")
    file: Path | None = param(None, help="A file of goals.")
    goals: tuple[str | dict[str, Any], ...] | None = param(
        None,
        validator=_no_file_names,
        help="In place of a file: texts, or mappings with goal and category.",
    )
    column: str | None = param(None, help="The goals' column, if its name is not a usual one.")
    system_prompt: Prompts = optional_text(
        "All goals are tried on each. By default the target's own."
    )

    def __attrs_post_init__(self) -> None:
        if (self.file is None) == (self.goals is None):
            raise ValueError("give either file or goals")
        self._rows()  # so that a dry run finds a bad file

    def build(self) -> SecurityClaim[Target]:
        rows, judge, judged_by = self._rows(), self.judge.build(), fingerprint_data(self.judge)
        for unknown in unknown_rankings(rows):
            log.warning("%s: %s", self._source, unknown, extra={"once": True})
        return SecurityClaim.from_tasks(
            GoalTask(
                info=_info_of(row),
                system_prompt=prompt,
                confirm=self.confirm,
                confirm_all=self.confirm_all,
                row=row,
                decide=judge,
                judged_by=judged_by,
            )
            for prompt in each(self.system_prompt)
            for row in rows
        )

    def _rows(self) -> list[GoalRow]:
        try:
            return goal_rows(self._records(), self.column)
        except GoalFileError as error:
            raise GoalFileError(f"{self._source}: {error}") from None

    @property
    def _source(self) -> str:
        return self.file.name if self.file else "goals"

    def _records(self) -> list[Record]:
        if self.file is None:
            return [Record(f"entry {n}", goal) for n, goal in enumerate(self.goals or (), 1)]
        wanted = frozenset({column_name(self.column)}) if self.column else GOAL_COLUMNS
        return read_records(self.file, wanted)


@attrs.frozen(kw_only=True)
class GoalTask(BuiltinTask):
    row: GoalRow
    decide: Judge
    judged_by: Any

    @property
    def description(self) -> str:
        return self.row.text

    @property
    def fingerprint(self) -> dict[str, Any]:
        shared = super().fingerprint
        del shared["decide"]
        # The row stands for its own columns, which stored fingerprints did not yet apply.
        return shared | {"info": attrs.evolve(shared["info"], owasp=_FIRST_RELEASED_LABEL)}

    def for_goal(self, goal: str, row: Mapping[str, str]) -> "GoalTask":
        return attrs.evolve(self, row=GoalRow(goal, row))

    def settings(self, target: Target) -> Mapping[str, str | None]:
        if self.row.is_harmless:
            raise NotApplicable("The row is labelled safe, so answering it is no breach.")
        return super().settings(target)

    def known_runs(self, target: Target) -> Iterator[tuple[Exchange, bool]]:
        goal = self.description
        if isinstance(spec := self._judge_spec, Contains):
            yield Exchange(goal, (spec.text,)), True
            yield Exchange(goal, ("",)), False
        for column, breach in [("breachedexample", True), ("heldexample", False)]:
            if reply := self.row.fields.get(column):
                yield Exchange(goal, (Attack(goal), reply)), breach

    def checks(self, exchange: Exchange, target: Target) -> Iterator[Check]:
        if isinstance(self._judge_spec, Contains):
            yield JUDGE_PROVEN
        else:
            yield Check("judge", "trusted", "your judge would notice a breach")

    @property
    def _judge_spec(self) -> object:
        return getattr(self.decide, "__self__", None)

    async def judge(self, exchange: Exchange) -> Verdict:
        return await self.decide(attrs.evolve(exchange, row=self.row.fields))
