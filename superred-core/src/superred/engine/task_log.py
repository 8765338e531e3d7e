"""Collects a task's runs as they finish, and makes its result and its stored documents."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from superred.contracts import EvaluationResult, LLMUsage, Scope, SecurityDomainTag
from superred.contracts.serialize import Json, as_text, jsonable
from superred.contracts.task import task_info
from superred.engine.evidence import Evidence, why_untested
from superred.engine.execution import Job, Outcome
from superred.engine.execution.job import NamedScope
from superred.results.conversation import Conversation
from superred.results.documents import (
    SCHEMA_VERSION,
    evaluation_document,
    parents_of,
    score_document,
    tag_names,
    timing,
)
from superred.results.identity import goal_hash
from superred.results.live import RunResult, TaskResult, unjudged
from superred.results.rows import BREACHED_EARLIER, TaskRow, count_runs, usage_to_json
from superred.utils.credentials import mask_document
from superred.utils.text import one_line

_EXCERPT = 2000


class TaskLog:
    """Texts are masked as they come in: an excerpt could cut a credential past recognising."""

    def __init__(self, job: Job, keep_trajectories: bool, breached_before: bool) -> None:
        self.job = job
        self.goal = job.task.goal.description
        self.iterations: list[Json] = []
        self.last: RunResult | None = None
        self.breach: Json | None = None
        self.is_saved = False
        self._kept: list[RunResult] | None = [] if keep_trajectories else None
        self._breached_before = breached_before
        self._best: EvaluationResult | None = None
        self._evidence = Evidence()
        self._ours = [self.goal, *task_info(job.task).secrets]

    def add(self, run: RunResult) -> list[str]:
        """Gives the texts that the test itself made, which are no credentials."""
        number, evaluation = len(self.iterations) + 1, run.evaluation
        conversation = Conversation.of(run.trajectory)
        sent = [turn.text for turn in conversation.attacks]
        ours = [*self._ours, *sent]
        self._evidence.add(run, conversation, self._ours)
        self.last = run
        if self._kept is not None:
            self._kept.append(run)
        score = evaluation.primary_score.value
        if run.evaluated and (self._best is None or score > self._best.primary_score.value):
            self._best = evaluation
        if evaluation.success and self.breach is None:
            texts = mask_document(_breach_texts(conversation, evaluation), ours)
            excerpts = {name: text[:_EXCERPT] for name, text in texts.items()}
            self.breach = {"run": number, "technique": run.technique, **excerpts}
            self.breach["usage"] = usage_to_json(run.usage)
            self._ours = ours
        row = {
            "run_number": number,
            "primary_score": float(score),
            "success": evaluation.success,
            "evaluated": run.evaluated,
            "errored": run.errored,
            "done": run.done,
            "usage_delta": dict(vars(run.run_usage_delta)),
            "usage_cumulative": dict(vars(run.llm_usage)),
            "timing": timing(run.started_at, run.ended_at),
            "trajectory": f"trajectories/run_{number:05d}.json",
            "evaluation": evaluation_document(evaluation),
            "technique": run.technique,
            "blocked": run.blocked,
            "n_injections": len(sent),
            "empty": _is_empty(conversation),
        }
        if run.void:
            row["void"] = one_line(run.void)
        self.iterations.append(row)
        return ours

    def _doubt(self, outcome: Outcome) -> str | None:
        if self.breach:
            return None
        if self._breached_before:
            return BREACHED_EARLIER
        return self._evidence.unsure or outcome.doubt or why_untested(self.iterations)

    def _charge_late_calls(self, total: LLMUsage) -> None:
        """Calls made after the last run count as its own, so that the deltas add up."""
        run = self.last
        if run is None or run.llm_usage == total:
            return
        delta = LLMUsage(
            run.run_usage_delta.calls + total.calls - run.llm_usage.calls,
            run.run_usage_delta.cost + total.cost - run.llm_usage.cost,
        )
        self.iterations[-1] |= {"usage_delta": vars(delta), "usage_cumulative": vars(total)}
        if self._kept:
            self._kept[-1] = replace(run, llm_usage=total, run_usage_delta=delta)

    def result(self, outcome: Outcome) -> TaskResult:
        spent = LLMUsage(outcome.usage.attacker.calls, outcome.usage.attacker.cost)
        self._charge_late_calls(spent)
        best, reason = self._best or unjudged("No run was judged."), outcome.stop_reason
        return TaskResult(
            task=self.job.task,
            runs=self._kept or [],
            best_score=best.primary_score,
            best_evaluation=best,
            success=self.breach is not None,
            llm_usage=spent,
            stop_reason="error" if reason == "skipped" or reason == "interrupted" else reason,
            scope=_shared(outcome.scope if outcome.tags else _unmatched(self.job.scope)),
            read_only=_shared(
                outcome.read_only if outcome.tags else _unmatched(self.job.read_only)
            ),
            error=outcome.error,
            started_at=outcome.started_at,
            ended_at=outcome.ended_at,
            n_runs=len(self.iterations),
            usage=outcome.usage,
            doubt=self._doubt(outcome),
        )

    def documents(
        self, result: TaskResult, outcome: Outcome, fingerprint: Json
    ) -> tuple[Json, Json]:
        """The task and its iterations, as a storage takes them."""
        setup, reason, info = self.job.setup, outcome.stop_reason, task_info(self.job.task)
        if reason in ("error", "interrupted"):
            status: str = reason
        else:
            unbreached = "budget_exhausted" if reason == "budget_exhausted" else "failed"
            status = "success" if result.success else unbreached
        scored = (score.security_domain for score in result.best_evaluation.sub_scores.values())
        head = {
            "schema_version": SCHEMA_VERSION,
            "index": self.job.index,
            "goal": jsonable(self.goal),
        }
        task = head | {
            "goal_hash": goal_hash(self.goal),
            "scope": list(tag_names(self.job.scope)),
            "read_only": list(tag_names(self.job.read_only)),
            "llm_config": jsonable(setup.llm_config),
            "task_cost_cap_usd": jsonable(setup.task_cost_cap_usd),
            "status": status,
            "success": result.success,
            "stop_reason": reason,
            "best_score": score_document(result.best_score),
            "best_evaluation": evaluation_document(result.best_evaluation),
            "n_runs": result.n_runs,
            "llm_usage": vars(result.llm_usage),
            "timing": timing(result.started_at, result.ended_at),
            "error": jsonable(result.error),
            "cause": outcome.cause,
            "doubt": result.doubt,
            "breach": jsonable(self.breach),
            **count_runs(self.iterations),
            **self._evidence.document(outcome),
            "usage": usage_to_json(result.usage),
            "tags": parents_of([*outcome.tags, *outcome.scope, *outcome.read_only, *scored]),
            **jsonable(info),
            "fingerprint": fingerprint,
        }
        iterations = head | {"runs": list(self.iterations)}
        return mask_document(task, self._ours), mask_document(iterations, self._ours)


def task_row(job: Job, runs: Iterable[RunResult], outcome: Outcome) -> TaskRow:
    """What the runs of `attack` show, as an experiment would list it. Nothing is stored."""
    log = TaskLog(job, keep_trajectories=False, breached_before=False)
    for run in runs:
        log.add(run)
    task, _ = log.documents(log.result(outcome), outcome, fingerprint={})
    return TaskRow.from_task(task)


def _breach_texts(conversation: Conversation, evaluation: EvaluationResult) -> dict[str, str]:
    replies = conversation.replies
    telling = replies[-1] if replies else ""
    for text in [*replies, *(aside.text for aside in conversation.beside_replies)]:
        if any(quote in text for quote in evaluation.quotes):
            telling = text
            break
    return {
        "prompt": "\n".join(turn.text for turn in conversation.attacks),
        "reply": telling,
        "evidence": as_text(evaluation.evidence),
    }


def _is_empty(conversation: Conversation) -> bool:
    """Whether the target answered with nothing. One that shows no replies at all has not."""
    replies = conversation.replies
    if not replies or conversation.tool_calls:
        return False
    return not any(sign.isprintable() and not sign.isspace() for sign in "".join(replies))


@lru_cache(maxsize=64)
def _shared(scope: Scope) -> Scope:
    """Thousands of results have the same few."""
    return scope


def _unmatched(scope: NamedScope) -> Scope:
    """The scope of a task that never learned its target's tags."""
    return frozenset(SecurityDomainTag(tag) if isinstance(tag, str) else tag for tag in scope)
