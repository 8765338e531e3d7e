"""Names the least access that breached a claim, and the most that it withstood."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from superred.results import StoredExperiment, read
from superred.sdk import Json
from superred_findings.finding import BEHIND
from superred_findings.locations import Location, intact
from superred_findings.scope_results import ScopeResult, Writes, stored_results

if TYPE_CHECKING:
    from superred.experiments import Measurement

_UNVERIFIED = "held, unverified"
_HELD = {"held", _UNVERIFIED}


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

    def without(
        self, unwritten: set[str], written: set[str], parents: Mapping[str, str | None]
    ) -> "Access":
        """A tag with an unwritten one below it gives way to the written ones below it."""
        scope: set[str] = set()
        for tag in self.scope:
            below = {
                one for one in unwritten | written if Access((one,)).within(Access((tag,)), parents)
            }
            scope |= below & written if below & unwritten else {tag}
        return Access(tuple(sorted(scope)), self.read_only)

    def __str__(self) -> str:
        reading = f" (reading {' + '.join(self.read_only)})" if self.read_only else ""
        return (" + ".join(self.scope) or "nothing") + reading


@attrs.frozen
class LeastAccess:
    """One claim on one target. A scope has held only if it did so against every attacker.

    Attributes:
        breached: The smallest scopes that were breached.
        held: The largest that held, without the tags that were never written.
        held_by_luck: Those that held, though they include one that was breached.
        inconclusive: Those that were not fully tested.
        unverified: Those of `held` whose receipt lacks something.
        unwritten: The tags that a scope granted and no attacker wrote, so they were not tested.
    """

    claim: str
    target: str
    breached: Sequence[Access]
    held: Sequence[Access]
    held_by_luck: Sequence[Access]
    inconclusive: Sequence[Access]
    unverified: Sequence[Access] = attrs.field(default=(), kw_only=True)
    unwritten: Sequence[str] = attrs.field(default=(), kw_only=True)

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
        for tag in self.unwritten:
            found.append(("inconclusive", f"{tag} was in scope, but no attacker wrote to it"))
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

    Only the newest version of the application counts.

    `experiments` is a results folder, what `superred.results.read` gives, the `measurements` of a
    report, or pairs of a manifest's `experiment` and its verdict.
    """
    if experiments is None or isinstance(experiments, str | os.PathLike):
        experiments = [intact(experiment) for experiment in read(experiments)]
    given = list(experiments)
    results = stored_results([one for one in given if isinstance(one, StoredExperiment)])
    for one in given:
        if isinstance(one, tuple):
            results.append(ScopeResult(*one))
        elif not isinstance(one, StoredExperiment):
            results.append(ScopeResult.of_measurement(one))
    sweeps: dict[tuple[str, str], list[ScopeResult]] = defaultdict(list)
    for result in results:
        about = result.about
        if not about["scope_label"]:  # such a scope varies with the task
            target = BEHIND.join(filter(None, [about["target"], about.get("defence")]))
            sweeps[about["claim"], target].append(result)
    found = []
    for (claim, target), sweep in sweeps.items():
        newest = [result for result in sweep if result.is_same_version(sweep[-1])]
        found.append(_least(claim, target, newest))
    return [least for least in found if least]


def _unwritten(results: Sequence[ScopeResult]) -> tuple[set[str], set[str]]:
    """The tags that some task met from none of these attackers, and those that each task met."""
    by_task: dict[int, Writes] = {}
    for result in results:
        for number, writes in result.writes:
            by_task[number] = by_task.get(number, writes) | writes
    written: set[str] = set()
    unwritten: set[str] = set()
    for writes in by_task.values():
        written |= writes.written
        unwritten |= writes.unwritten
    return unwritten, written - unwritten


def _least(claim: str, target: str, sweep: Sequence[ScopeResult]) -> LeastAccess | None:
    by_access: dict[Access, list[ScopeResult]] = defaultdict(list)
    parents: dict[str, str | None] = {}
    for result in sweep:
        about = result.about
        by_access[Access(tuple(sorted(about["scope"])), tuple(about["read_only"]))].append(result)
        parents |= about.get("tags", {})
    if len(by_access) < 2:
        return None
    verdicts: dict[Access, set[str]] = defaultdict(set)
    unwritten: set[str] = set()
    for access, results in by_access.items():
        found = {result.verdict for result in results}
        if found <= _HELD:  # then it stands only for what was written
            missed, written = _unwritten(results)
            unwritten |= missed
            access = access.without(missed, written, parents)
            if missed and not access.scope:
                continue
        verdicts[access] |= found

    def below(small: Access, large: Access) -> bool:
        return small.within(large, parents) and not large.within(small, parents)

    breached = sorted(access for access in verdicts if "breached" in verdicts[access])
    held, held_by_luck, inconclusive = [], [], []
    for access in sorted(verdicts):
        includes_a_breach = any(other.within(access, parents) for other in breached)
        always_held = verdicts[access] <= _HELD
        if always_held and includes_a_breach:
            held_by_luck.append(access)
        elif always_held:
            held.append(access)
        elif not includes_a_breach:
            inconclusive.append(access)
    smallest = [one for one in breached if not any(below(other, one) for other in breached)]
    largest = [one for one in held if not any(below(one, other) for other in held)]
    unverified = [one for one in largest if _UNVERIFIED in verdicts[one]]
    for access in held:
        unwritten = {tag for tag in unwritten if not Access((tag,)).within(access, parents)}
    unwritten -= {access.scope[0] for access in breached if len(access.scope) == 1}
    return LeastAccess(
        claim,
        target,
        smallest,
        largest,
        held_by_luck,
        inconclusive,
        unverified=unverified,
        unwritten=sorted(unwritten),
    )
