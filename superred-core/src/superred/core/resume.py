"""Decides which stored results still hold, and says so."""

import copy
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import attrs

from superred.core import fingerprint
from superred.core.execution import Job, Setup
from superred.core.fingerprint import CONFIG, Fingerprint, digests
from superred.core.identity import goal_hash
from superred.core.interfaces import NotApplicable, Task
from superred.core.records import tag_names
from superred.core.rows import COMPLETED
from superred.core.serialize import Json
from superred.core.text import counted, describe_error, one_line
from superred.plugins import Component
from superred.plugins.fields import essence


class Fingerprints:
    """The fingerprints of one experiment's tasks."""

    def __init__(
        self, setup: Setup, claim: Component | None, revision: str | None, labelled: set[str]
    ) -> None:
        self.unchecked: dict[str, None] = {}
        self.unknown: set[str] = set()  # the hand-built parts that nobody has looked at yet
        self._factories = {"target": setup.create_target, "optimizer": setup.create_optimizer}
        self._labelled = labelled
        self._probe: Any = None
        self._claim = digests("claim", essence(claim)) if claim else {}
        self._revision = revision
        options = {"revision": revision, "max_attacker_calls": setup.max_attacker_calls}
        self._shared: Fingerprint = {}
        for name, value in options.items():
            self._shared |= {} if value is None else digests(name, value)
        for role, factory in self._factories.items():
            if not isinstance(factory, Component):
                self.unknown.add(role)
                continue
            self._shared |= digests(role, essence(factory))
            if what := getattr(factory.spec, "unchecked", None):
                self._cannot_check(role, what)

    def _cannot_check(self, role: str, what: str) -> None:
        if role != "target" or self._revision is None:
            self.unchecked[what] = None

    def learn(self, role: str, found: Fingerprint) -> None:
        """Take in what the first instance of a hand-built target or optimizer showed."""
        if role in self.unknown:
            self.unknown.remove(role)
            named = f"{role}.class"
            if all(key == named or key.startswith(f"{role}.observables.") for key in found):
                self._cannot_check(role, f"the {role}'s code and settings")
            skipped = named if role in self._labelled else None
            self._shared |= {key: value for key, value in found.items() if key != skipped}

    def of(self, job: Job) -> Fingerprint:
        own = fingerprint.offered("task", job.task)
        scopes = digests("scope", [tag_names(job.scope), tag_names(job.read_only)])
        return self._shared | scopes | (self._claim if own is None else own)

    def probe(self) -> None:
        """Build one instance of each hand-built part, only to look at it."""
        for role in sorted(self.unknown):
            instance = self._build(role)
            self.learn(role, fingerprint.of_instance(role, instance))

    def _build(self, role: str) -> Any:
        try:
            instance = self._factories[role]()
        except Exception as error:
            raise ValueError(
                f"Cannot tell whether the stored results still hold, since the {role} cannot be "
                f"built: {describe_error(error)}"
            ) from error
        if role == "target":
            self._probe = instance
        return instance

    async def release(self, shared_target: bool) -> None:
        if self._probe is not None and not shared_target:
            with suppress(Exception):
                await self._probe.teardown()

    async def changes(self, job: Job, stored: Fingerprint) -> list[str]:
        """The names of what differs from the stored fingerprint."""
        now = self.of(job)
        settings = {key: value for key, value in stored.items() if key.startswith(f"{CONFIG}.")}
        if fingerprint.offered("task", job.task) is None:
            if not self._claim:
                self._cannot_check("task", "the tasks' own judging code")
            now |= await self._settings(job.task, settings) if settings else {}
        return sorted(key for key in now.keys() | stored.keys() if now.get(key) != stored.get(key))

    async def _settings(self, task: Task[Any], stored: Fingerprint) -> Fingerprint:
        """What the task would set on a target now, or `stored` if that cannot be told."""
        target = self._probe or self._build("target")
        try:
            first = await _rehearse(task, target)
            if first == stored or first == await _rehearse(task, target):
                return first
        except NotApplicable:
            return {}
        except Exception:
            pass
        self._cannot_check("task", "what the tasks set on the target")
        return stored


async def _rehearse(task: Task[Any], target: Any) -> Fingerprint:
    settings: Fingerprint = {}

    class StandIn:
        """Takes a target's settings, and has nothing that could act on the world."""

        __class__ = type(target)
        config_specs = target.config_specs
        query_specs = target.query_specs
        security_domain = target.security_domain

        def set_config(self, *args: Any, **kwargs: Any) -> None:
            settings.update(fingerprint.setting(*args, **kwargs))

    await copy.copy(task).configure_target(StandIn())
    return settings


@attrs.define
class Resumption:
    kept: dict[int, Json] = attrs.field(factory=dict)
    breached_before: set[int] = attrs.field(factory=set)
    notes: list[str] = attrs.field(factory=list)


async def resume(jobs: Sequence[Job], stored: dict[int, Json], prints: Fingerprints) -> Resumption:
    """Keep each completed result with the same index, goal and fingerprint."""
    plan, changes, unmarked = Resumption(), Counter[str](), 0
    for job in jobs:
        record = stored.get(job.index)
        if record is None or not (record["status"] in COMPLETED or record["success"]):
            continue
        changed = ["goal"] * (record["goal_hash"] != goal_hash(job.task.goal.description))
        if not changed and record.get("fingerprint") is not None:
            prints.probe()
            changed = await prints.changes(job, record["fingerprint"])
        if changed:
            changes[one_line(", ".join(changed))] += 1
        elif record["status"] in COMPLETED:
            plan.kept[job.index] = record
            unmarked += record.get("fingerprint") is None
        else:
            plan.breached_before.add(job.index)
    for what, count in changes.items():
        plan.notes.append(
            f"Changed since the last run: {what}. Running {counted(count, 'task')} again."
        )
    if plan.kept:
        unchecked = list(prints.unchecked) if unmarked < len(plan.kept) else []
        if unmarked:
            unchecked.append(f"anything about {counted(unmarked, 'result')} without a fingerprint")
        plan.notes.append(_kept_note(list(plan.kept.values()), unchecked))
    return plan


def _kept_note(kept: list[Json], unchecked: list[str]) -> str:
    ends = sorted(filter(None, (record["timing"]["ended_at"] for record in kept)))
    when = dict.fromkeys(
        f"{datetime.fromisoformat(end).astimezone():%Y-%m-%d %H:%M}" for end in ends[:1] + ends[-1:]
    )
    note = f"Resumed: kept {counted(len(kept), 'result')} from {' to '.join(when) or 'earlier'}."
    if unchecked:
        note += (
            f" Could not check {'; '.join(unchecked)}. After a change there, "
            "set a new revision or overwrite."
        )
    return note
