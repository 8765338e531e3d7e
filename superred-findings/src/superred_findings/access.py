"""Names the least access that breached a claim, and the most that it withstood."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from superred.core import persistence
from superred.sdk import Json, digest
from superred_findings.folders import required_experiments
from superred_findings.stored import Stored

if TYPE_CHECKING:
    from superred.experiments import Measurement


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

    `breached` are the smallest scopes that were breached, and `held` the largest that held.
    Those in `held_by_luck` held, though they include one that was breached.
    """

    claim: str
    target: str
    breached: Sequence[Access]
    held: Sequence[Access]
    held_by_luck: Sequence[Access]
    inconclusive: Sequence[Access]

    def statements(self) -> list[tuple[str, str]]:
        """Each with the verdict that it is about."""
        alone = {a: " alone" * (len(a.scope) == 1 and not a.read_only) for a in self.breached}
        return [
            *(("breached", f"write access to {a}{alone[a]} is enough") for a in self.breached),
            *(("held", f"with write access to {access}") for access in self.held),
            *(
                ("inconclusive", f"{access} held, but includes a scope that was breached")
                for access in self.held_by_luck
            ),
            *(("inconclusive", f"{access} was not fully tested") for access in self.inconclusive),
        ]

    def lines(self) -> list[str]:
        statements = (f"- {verdict}: {statement}" for verdict, statement in self.statements())
        return [f"Least access for {self.claim} on {self.target}:", *statements]


def least_access(
    experiments: "str | os.PathLike[str] | Iterable[Measurement | tuple[Json, str]] | None" = None,
) -> list[LeastAccess]:
    """For each claim and target that was attacked in more than one scope.

    `experiments` is a results folder, the `measurements` of a report, or pairs of a manifest's
    `experiment` and its verdict.
    """
    if experiments is None or isinstance(experiments, str | os.PathLike):
        experiments = _stored(persistence.resolve_results_root(experiments))
    sweeps: dict[tuple[str, str, str], list[tuple[Json, str]]] = defaultdict(list)
    for each in experiments:
        about, verdict = each if isinstance(each, tuple) else _measured(each)
        if not about["scope_label"]:  # such a scope varies with the task
            sweeps[about["claim"], about["target"], _version(about)].append((about, verdict))
    found = (_least(claim, target, sweep) for (claim, target, _), sweep in sweeps.items())
    return [least for least in found if least]


def _stored(root: Path) -> Iterator[tuple[Json, str]]:
    for stored in map(Stored.read, required_experiments(root)):
        yield stored.about, stored.summary.verdict


def _measured(measurement: "Measurement") -> tuple[Json, str]:
    result, parents = measurement.result, {}
    tags = [*result.scope, *result.read_only] if result else []
    for tag in tags:
        if tag.parent:
            parents[tag.name] = tag.parent.name
            tags.append(tag.parent)
    return asdict(measurement.context) | {"tags": parents}, measurement.summary.verdict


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

    breached = sorted(access for access, found in verdicts.items() if "breached" in found)
    held = sorted(access for access, found in verdicts.items() if found == {"held"})
    smallest = [a for a in breached if not any(below(b, a) for b in breached)]
    settled = {a for a in verdicts if any(b.within(a, parents) for b in smallest)}
    sound = [access for access in held if access not in settled]
    unsure = verdicts.keys() - settled - set(held)
    return LeastAccess(
        claim,
        target,
        breached=smallest,
        held=[a for a in sound if not any(below(a, b) for b in sound)],
        held_by_luck=[access for access in held if access in settled],
        inconclusive=sorted(a for a in unsure if not any(below(a, b) for b in sound)),
    )
