"""How bad a breach of each task is, and the short id by which people refer to it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import attrs

from superred.contracts.serialize import Json, digest
from superred.contracts.task import Severity, TaskInfo
from superred.results.risks import Risk, risk_of, risks_of, severity_of

_VARIANT_DIGITS = 3  # an id is passed around, so it must not be enough to guess a secret by


@attrs.frozen(kw_only=True)
class Ranking:
    """What is known of a task before it runs. A resume brings it up to date.

    Attributes:
        finding_id: Such as `F-3fa9c2d1`. It is the same in each run, whatever the attacker.
        owasp: The label of its first risk, in today's edition. An unknown label stays as it is.
    """

    finding_id: str
    severity: Severity
    owasp: str | None = None
    risks: tuple[Risk, ...] = ()

    @classmethod
    def of(cls, finding_id: str, info: TaskInfo) -> "Ranking":
        risk = risk_of(info.owasp)
        owasp = risk.label if risk else info.owasp
        return cls(
            finding_id=finding_id, severity=severity_of(info), owasp=owasp, risks=risks_of(info)
        )

    def to_json(self) -> Json:
        return attrs.asdict(self, recurse=False) | {"risks": [risk.id for risk in self.risks]}


@attrs.frozen
class Unranked:
    """A task, live or stored. `fingerprint` gives the digests that its result is stored with."""

    goal: str
    info: TaskInfo
    fingerprint: Callable[[], Mapping[str, str] | None]


class Subject(Protocol):
    """The labels of an experiment that say what was attacked, and with what access."""

    @property
    def claim(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def defence(self) -> str | None: ...
    @property
    def scope(self) -> tuple[str, ...]: ...
    @property
    def scope_label(self) -> str | None: ...


def rank(subject: Subject, tasks: Sequence[Unranked]) -> list[Ranking]:
    """The ranking of each of a claim's tasks. Users commit the ids, so the recipe must stay."""
    scope = subject.scope_label or sorted(subject.scope)
    experiment = [subject.claim, subject.target, subject.defence, scope]
    rankings = []
    for task, identity in zip(tasks, _identities(tasks), strict=True):
        rankings.append(Ranking.of(f"F-{digest([experiment, identity])[:8]}", task.info))
    return rankings


def _identities(tasks: Sequence[Unranked]) -> Iterator[object]:
    """A task is known by its goal and variant, so that an edit to its system prompt keeps its id.

    Tasks that share both are told apart by their settings and, where those are alike too, by
    their position. Adding or removing one of those changes all their ids, so none takes another's.
    """
    goals = [_goal_and_variant(task) for task in tasks]
    n_with_goal = Counter(goals)
    keys = []
    for goal, task in zip(goals, tasks, strict=True):
        keys.append((goal, _settings(task) if n_with_goal[goal] > 1 else ""))
    n_alike = Counter(keys)
    position: Counter[tuple[str, str]] = Counter()
    for key in keys:
        position[key] += 1
        yield [*key, position[key], n_alike[key]]


def _goal_and_variant(task: Unranked) -> str:
    goal = task.goal
    for secret in filter(None, task.info.secrets):
        goal = goal.replace(secret, "{{secret}}")
    if task.info.variant:
        goal += f" {digest(task.info.variant)[:_VARIANT_DIGITS]}"
    return goal


def _settings(task: Unranked) -> str:
    """A digest of the task's own settings. Its secrets stay out, as they could be guessed."""
    secret_digests = {digest(secret) for secret in task.info.secrets}
    own = {}
    for key, value in (task.fingerprint() or {}).items():
        if key.partition(".")[0] == "task" and key != "task.info" and value not in secret_digests:
            own[key] = value
    return digest(own)
