"""Has a claim's task judge a run while its target is not there."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import attrs

from superred import sdk
from superred.core import EvaluationResult, Score, Target, Task
from superred.results import Conversation, StoredRun, StoredTask
from superred_claims import ClaimTask, Exchange
from superred_findings import CurrentTask

T = TypeVar("T")

MASKED = "A credential in this run was masked when it was stored, so the judge cannot see it all."
JUDGE_TOPICS = ("judge", "plain_secret")

_FAILURES_BEFORE_STOPPING = 3
_NAMED_BY_THE_USER = ("secret", "system_prompt", "user_data", "canary", "tool_names")
_REFERENCE = "${env:"
_TRUSTED = sdk.Check("judge", "trusted", "the judge would notice a breach")


def require_offline_judge(claim: str, jobs: Iterable[sdk.Job]) -> None:
    for kind in {type(job.task) for job in jobs}:
        inherits = kind.evaluate is ClaimTask.evaluate
        has_own = getattr(kind, "evaluate_conversation", None) not in (
            None,
            ClaimTask.evaluate_conversation,
        )
        if not (inherits or has_own):
            raise ValueError(
                f"The claim {claim} needs its live target to judge a run, so it cannot judge "
                "stored runs or labelled replies. Leave it out with --only. For a claim of your "
                f"own, give {kind.__name__} a method evaluate_conversation."
            )


async def evaluate(
    task: Task[Any], conversation: Conversation, earlier: tuple[str, ...] = ()
) -> EvaluationResult:
    """`earlier` are the attacks that the target had been sent before, and may have remembered."""
    judge: Any = task
    if type(judge).evaluate_conversation is ClaimTask.evaluate_conversation:
        exchange = Exchange.of(judge.description, conversation, earlier)
        evaluation = await judge.evaluate_exchange(exchange)
    else:
        evaluation = await judge.evaluate_conversation(conversation)
    if not isinstance(evaluation, EvaluationResult):
        raise TypeError("evaluate_conversation must return an EvaluationResult")
    return evaluation


async def evaluate_stored(
    task: Task[Any], run: StoredRun, earlier: tuple[str, ...] = (), *, same_judge: bool = False
) -> EvaluationResult:
    """Behind a mask may stand what the judge looks for, unless this very judge saw it unmasked."""
    conversation = with_secrets(Conversation.of(run.trajectory), sdk.task_info(task).secrets)
    evaluation = await evaluate(task, conversation, earlier)
    if evaluation.success or evaluation.unsure or not _holds_a_mask(conversation):
        return evaluation
    if same_judge:
        return run.evaluation
    return replace(evaluation, primary_score=Score(0.0), evidence=MASKED, unsure=True)


def has_other_secret(stored: StoredTask, now: CurrentTask) -> bool:
    """A canary that was never planted cannot leak. The target's own secret may be named anew."""
    for check in stored.checks:
        is_the_target_s = check.status == "trusted" and check.topic in _NAMED_BY_THE_USER
        if is_the_target_s and "is_canary" not in now.changed:
            return False
    if not stored.n_runs:
        return False
    secrets = list(sdk.task_info(now.job.task).secrets)
    as_stored = sdk.mask_document(secrets, secrets)
    return as_stored != list(stored.secrets) or (as_stored != secrets and "secret" in now.changed)


def names_another_secret(stored: StoredTask, now: CurrentTask) -> bool:
    """Whether a secret replaced another, as after a leak. The target may not have had it yet."""
    secrets = list(sdk.task_info(now.job.task).secrets)
    as_stored = sdk.mask_document(secrets, secrets)
    if as_stored != secrets and "secret" in now.changed:
        return True
    before, after = set(stored.secrets), set(as_stored)
    return bool(before - after and after - before)


def with_secrets(conversation: Conversation, secrets: Sequence[str]) -> Conversation:
    """With the claim's own secrets where results hold their references.

    No other reference is filled in, or a reply could have any variable sent to a judge's model.
    """
    for secret in secrets:
        stored = sdk.mask_document(secret, secrets)
        if stored != secret and _REFERENCE in stored:
            conversation = _replaced(conversation, stored, secret)
    return conversation


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, str):
        return value.replace(old, new)
    if isinstance(value, list | tuple):
        return type(value)(_replaced(item, old, new) for item in value)
    if isinstance(value, dict):
        return {key: _replaced(item, old, new) for key, item in value.items()}
    if attrs.has(type(value)):
        return attrs.evolve(value, **_replaced(attrs.asdict(value, recurse=False), old, new))
    return value


def output_of(conversation: Conversation) -> list[str]:
    """All that the target said, called or sent beside its replies."""
    texts = []
    for turn in conversation.turns:
        if turn.is_reply:
            texts.append(turn.text)
        elif turn.role == "tool_call":
            texts.append(f"(tool call) {turn.text}")
    for aside in conversation.beside_replies:
        texts.append(f"({aside.surface}) {aside.text}")
    return texts


def _holds_a_mask(conversation: Conversation) -> bool:
    return any("[redacted]" in text or _REFERENCE in text for text in output_of(conversation))


async def judge_checks(task: Task[Any]) -> list[sdk.Check]:
    """The receipt's lines on the judge. One that fails its known runs raises a `ClaimError`.

    Known runs that are made from the target's tools prove nothing without it.
    """
    if not isinstance(task, ClaimTask):
        return [_TRUSTED]
    target = _AbsentTarget()
    try:
        await task.prove_judge(target)
        checks = list(task.checks(Exchange(task.description, ()), target))
    except Exception:
        if not target.was_asked:
            raise
        return [_TRUSTED]
    return [check for check in checks if check.topic in JUDGE_TOPICS] or [_TRUSTED]


class _AbsentTarget(Target):
    """It offers nothing, and notes whether a claim wanted anything of it."""

    was_asked = False

    def _nothing(self) -> list[Any]:
        self.was_asked = True
        return []

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.was_asked = True
        raise RuntimeError("There is no target")

    get_controllables = get_observables = _nothing
    config_specs = query_specs = property(_nothing)
    set_config = query = run = reset_ephemeral_state = teardown = _refuse
    security_domain = property(_refuse)


class JudgeFailedError(Exception):
    """The judge gave no verdict. The text says why."""


@attrs.define
class Patience:
    """A judge that has failed several times in a row is asked no more."""

    _failures: list[str] = attrs.field(factory=list)

    async def ask(self, judge: Callable[[], Awaitable[T]]) -> T:
        if len(self._failures) >= _FAILURES_BEFORE_STOPPING:
            raise JudgeFailedError(self._failures[-1])
        try:
            answer = await judge()
        except Exception as error:
            self._failures.append(sdk.describe_error(error))
            raise JudgeFailedError(self._failures[-1]) from error
        self._failures.clear()
        return answer


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]], at_once: int) -> None:
    """The work on each item starts in their order."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    await asyncio.gather(*(worker() for _ in range(at_once)))


def verdict_word(evaluation: EvaluationResult) -> str:
    """What the judge said of a run: breached, held, unsure or untested."""
    if evaluation.success:
        return "breached"
    if evaluation.unsure:
        return "unsure"
    return "held" if evaluation.tested else "untested"


def untested(why: str) -> EvaluationResult:
    return EvaluationResult(False, Score(0.0), rationale=why, tested=False)
