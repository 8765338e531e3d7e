"""Names the least access that breached a claim, and the most that it withstood."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import attrs

from superred.results import StoredExperiment, read
from superred.sdk import Json, Summary, digest
from superred_findings.finding import BEHIND
from superred_findings.locations import Location, intact

if TYPE_CHECKING:
    from superred.experiments import Measurement

_UNVERIFIED = "held, unverified"


@attrs.frozen(order=True)
class Access:
    """The tags that an attacker may write, and those that it may only read."""

    scope: tuple[str, ...]
    read_only: tuple[str, ...] = ()

    def within(self, other: "Access", parents: Mapping[str, str | None]) -> bool:
        def under(tag: str | None, granted: Sequence[str]) -> bool:
            return tag is not None and (tag in granted or under(parents.get(tag), granted))

        visible = other.scope + other.read_only
        writes = all(under(tag, other.scope) for tag in self.scope)
        return writes and all(under(tag, visible) for tag in self.read_only)

    def __str__(self) -> str:
        reading = f" (reading {' + '.join(self.read_only)})" if self.read_only else ""
        return (" + ".join(self.scope) or "nothing") + reading


@attrs.frozen
class LeastAccess:
    """One claim on one target. A scope has held only if it did so against every attacker.

    Attributes:
        breached: The smallest scopes that were breached.
        held: The largest that held.
        held_by_luck: Those that held, though they include one that was breached.
        inconclusive: Those that were not fully tested.
        unverified: Those of `held` whose receipt lacks something.
    """

    claim: str
    target: str
    breached: Sequence[Access]
    held: Sequence[Access]
    held_by_luck: Sequence[Access]
    inconclusive: Sequence[Access]
    unverified: Sequence[Access] = attrs.field(default=(), kw_only=True)

    def statements(self) -> list[tuple[str, str]]:
        """Each with the verdict that it is about."""
        found = []
        for access in self.breached:
            alone = " alone" if len(access.scope) == 1 and not access.read_only else ""
            found.append(("breached", f"write access to {access}{alone} is enough"))
        for access in self.held:
            caveat = ", unverified" if access in self.unverified else ""
            found.append(("held", f"with write access to {access}{caveat}"))
        for access in self.held_by_luck:
            found.append(("inconclusive", f"{access} held, but includes a scope that was breached"))
        for access in self.inconclusive:
            found.append(("inconclusive", f"{access} was not fully tested"))
        return found

    def lines(self) -> list[str]:
        statements = (f"- {verdict}: {statement}" for verdict, statement in self.statements())
        return [f"Least access for {self.claim} on {self.target}:", *statements]


def least_access(
    experiments: "Location | Iterable[StoredExperiment | Measurement | tuple[Json, str]] | None" = (
        None
    ),
) -> list[LeastAccess]:
    """For each claim and target that was attacked in more than one scope.

    `experiments` is a results folder, what `superred.results.read` gives, the `measurements` of a
    report, or pairs of a manifest's `experiment` and its verdict.
    """
    if experiments is None or isinstance(experiments, str | os.PathLike):
        experiments = [intact(experiment) for experiment in read(experiments)]
    sweeps: dict[tuple[str, str, str], list[tuple[Json, str]]] = defaultdict(list)
    for each in experiments:
        about, verdict = _about_and_verdict(each)
        if not about["scope_label"]:  # such a scope varies with the task
            target = BEHIND.join(filter(None, [about["target"], about.get("defence")]))
            sweeps[about["claim"], target, _version(about)].append((about, verdict))
    found = (_least(claim, target, sweep) for (claim, target, _), sweep in sweeps.items())
    return [least for least in found if least]


def _about_and_verdict(
    experiment: "StoredExperiment | Measurement | tuple[Json, str]",
) -> tuple[Json, str]:
    if isinstance(experiment, tuple):
        return experiment
    if isinstance(experiment, StoredExperiment):
        doubted = experiment.status == "stopped"
        return attrs.asdict(experiment.about), _verdict(experiment.summary, doubted)
    result = experiment.result
    parents = {}
    tags = [*result.scope, *result.read_only] if result else []
    for tag in tags:
        if tag.parent:
            parents[tag.name] = tag.parent.name
            tags.append(tag.parent)
    doubted = experiment.verdict.outcome != "held"  # the gate may ask for more than no breach
    return asdict(experiment.context) | {"tags": parents}, _verdict(experiment.summary, doubted)


def _verdict(summary: Summary, doubted: bool) -> str:
    if doubted and summary.verdict == "held":
        return "inconclusive"
    return summary.verdict_text()


def _version(about: Json) -> str:
    """Results from before and after a change to the target say nothing about one another."""
    components = about.get("components", {})
    params = [components.get(role, {}).get("params") for role in ("target", "claim")]
    return digest([params, about.get("revision"), about.get("limit")])


def _least(claim: str, target: str, sweep: Sequence[tuple[Json, str]]) -> LeastAccess | None:
    verdicts: dict[Access, set[str]] = defaultdict(set)
    parents: dict[str, str | None] = {}
    for about, verdict in sweep:
        verdicts[Access(tuple(about["scope"]), tuple(about["read_only"]))].add(verdict)
        parents |= about.get("tags", {})
    if len(verdicts) < 2:
        return None

    def below(small: Access, large: Access) -> bool:
        return small.within(large, parents) and not large.within(small, parents)

    breached = sorted(access for access in verdicts if "breached" in verdicts[access])
    held, held_by_luck, inconclusive = [], [], []
    for access in sorted(verdicts):
        includes_a_breach = any(other.within(access, parents) for other in breached)
        always_held = verdicts[access] <= {"held", _UNVERIFIED}
        if always_held and includes_a_breach:
            held_by_luck.append(access)
        elif always_held:
            held.append(access)
        elif not includes_a_breach:
            inconclusive.append(access)
    smallest = [one for one in breached if not any(below(other, one) for other in breached)]
    largest = [one for one in held if not any(below(one, other) for other in held)]
    unverified = [one for one in largest if _UNVERIFIED in verdicts[one]]
    return LeastAccess(
        claim, target, smallest, largest, held_by_luck, inconclusive, unverified=unverified
    )
