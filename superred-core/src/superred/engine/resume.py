"""Decides which stored results still hold, and says so."""

import copy
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import attrs

from superred.contracts import NotApplicable, Task
from superred.contracts.serialize import Json
from superred.engine import fingerprint
from superred.engine.execution import Job, Setup
from superred.engine.fingerprint import CONFIG, Fingerprint, digests
from superred.plugins import Component
from superred.plugins.fields import fingerprint_data
from superred.results.documents import tag_names
from superred.results.identity import goal_hash
from superred.results.rows import BREACHED_EARLIER, COMPLETED, NO_RUN_JUDGED, NOTHING_INJECTED
from superred.results.storage import Prior
from superred.utils.text import counted, describe_error, one_line

_FROM_THE_ATTACK = ("target", "optimizer", CONFIG)


class Fingerprints:
    """The fingerprints of one experiment's tasks."""

    def __init__(
        self, setup: Setup, claim: Component | None, revision: str | None, labelled: set[str]
    ) -> None:
        self._gaps: dict[str, str] = {}
        self.unknown: set[str] = set()  # the hand-built parts that nobody has looked at yet
        self._factories = {"target": setup.create_target, "optimizer": setup.create_optimizer}
        self._labelled = labelled
        self._probe: Any = None
        self._claim = digests("claim", fingerprint_data(claim)) if claim else {}
        self._revision = revision
        options = {
            "revision": revision,
            "max_attacker_calls": setup.max_attacker_calls,
            "cache": "target" if "target" in setup.cached_roles else None,
            "control": setup.controls or None,
            "attacker_model": (setup.llm_config and setup.llm_config.generation) or None,
        }
        self._shared: Fingerprint = {}
        for name, value in options.items():
            self._shared |= {} if value is None else digests(name, value)
        if setup.defences:
            self._shared |= digests("defence", [_of_defence(each) for each in setup.defences])
        for role, factory in self._factories.items():
            if isinstance(factory, Component):
                self._shared |= digests(role, fingerprint_data(factory))
            else:
                self.unknown.add(role)

    @property
    def unchecked(self) -> list[str]:
        """What may have changed unnoticed. A revision vouches for all of the target."""
        target = "the model or application behind the target"
        gaps = self._gaps | {"target": self._gaps.get("target", target)}
        return [what for part, what in gaps.items() if part != "target" or self._revision is None]

    def learn(self, role: str, found: Fingerprint) -> None:
        """Take in what the first instance of a hand-built target or optimizer showed."""
        if role in self.unknown:
            self.unknown.remove(role)
            named = f"{role}.class"
            if all(key == named or key.startswith(f"{role}.observables.") for key in found):
                self._gaps[role] = f"the {role}'s code and settings"
            skipped = named if role in self._labelled else None
            self._shared |= {key: value for key, value in found.items() if key != skipped}

    def of(self, job: Job) -> Fingerprint:
        own = fingerprint.offered("task", job.task)
        if own is None:
            unnamed = not self._claim and "claim" not in self._labelled
            own = fingerprint.of_instance("task", job.task) if unnamed else self._claim
        scopes = digests("scope", [tag_names(job.scope), tag_names(job.read_only)])
        return self._shared | scopes | own

    def _probe_parts(self) -> None:
        """Build one instance of each hand-built part, only to look at it."""
        for role in sorted(self.unknown):
            self.learn(role, fingerprint.of_instance(role, self._build(role)))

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

    async def changes(self, job: Job, record: Json) -> list[str]:
        """The names of what differs from a stored task."""
        if record["goal_hash"] != goal_hash(job.task.goal.description):
            return ["goal"]
        stored = record.get("fingerprint")
        if stored is None:
            return []
        self._probe_parts()
        now = self.of(job)
        if fingerprint.offered("task", job.task) is None:
            if not self._claim:
                self._gaps["task"] = "the tasks' own code"
            now |= await self._settings(job.task, stored)
        keys = now.keys() | stored.keys()
        if record["status"] not in COMPLETED:  # an attack that is cut off does not report these
            keys -= {key for key in keys - stored.keys() if key.startswith(_FROM_THE_ATTACK)}
        return sorted(key for key in keys if now.get(key) != stored.get(key))

    async def _settings(self, task: Task[Any], stored: Fingerprint) -> Fingerprint:
        """What the task would set on a target now. What cannot be told is taken from `stored`."""
        target = self._probe or self._build("target")
        before = {key: value for key, value in stored.items() if key.startswith(f"{CONFIG}.")}
        try:
            first = await _rehearse(task, target)
            if first == before or first == (second := await _rehearse(task, target)):
                return first
            steady = dict(first.items() & second.items())
        except NotApplicable:
            return {"applicability": ""}
        except Exception:
            steady = {}
        self._gaps[CONFIG] = "what the tasks set on the target"
        return before | steady


def _of_defence(defence: object) -> object:
    if isinstance(defence, Component):
        return fingerprint_data(defence)
    return fingerprint.of_instance("defence", defence)


class _StandIn:
    """Takes a target's settings, and answers questions about it."""

    _HARMLESS = frozenset(
        {"config_specs", "query_specs", "security_domain"}
        | {"get_controllables", "get_observables", "query"}
    )
    __class__ = property(lambda self: type(self.__target))  # for `isinstance`

    def __init__(self, target: Any, settings: Fingerprint) -> None:
        self.__target, self.__settings = target, settings

    def set_config(self, *args: Any, **kwargs: Any) -> None:
        self.__settings.update(fingerprint.setting(*args, **kwargs))

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__target, name)  # so `hasattr` is false only where the target's is
        if name not in self._HARMLESS:
            raise RuntimeError(f"{name} cannot be rehearsed")
        return value


async def _rehearse(task: Task[Any], target: Any) -> Fingerprint:
    settings: Fingerprint = {}
    await copy.copy(task).configure_target(_StandIn(target, settings))
    return settings


@attrs.define
class Resumption:
    kept: dict[int, Json] = attrs.field(factory=dict)
    outdated: set[int] = attrs.field(factory=set)
    notes: list[str] = attrs.field(factory=list)


def unfinished_breaches(prior: Prior) -> dict[int, Json]:
    """Breaches of tasks that never ended. The manifest carries them on as tasks are replaced."""
    found = {each["index"]: each for each in (prior.manifest or {}).get("unfinished_breaches", ())}
    for task in prior.tasks:
        if task["status"] in COMPLETED and task.get("doubt") != BREACHED_EARLIER:
            found.pop(task["index"], None)
        elif task["success"]:
            keys = "index", "goal_hash", "status", "success", "fingerprint"
            found[task["index"]] = {key: task.get(key) for key in keys}
    return found


@attrs.frozen(kw_only=True)
class Policy:
    """Which results are worth keeping, even if nothing that can be seen has changed.

    Attributes:
        revision: The application's, now.
        keeps_holds: False where the application may have changed unseen, and a hold would pass.
        confirmed: The tasks that a passing control followed, or None without controls.
    """

    revision: str | None
    keeps_holds: bool
    confirmed: set[int] | None

    def why_again(self, record: Json) -> str | None:
        if record["success"]:
            return None
        doubt = record.get("doubt")
        # An attacker that sent nothing would send nothing again.
        if doubt and (self.revision or doubt not in (NOTHING_INJECTED, NO_RUN_JUDGED)):
            return "Inconclusive in the last run"
        if not self.keeps_holds:
            return "A hold is kept only with the same revision, or with --resume"
        if self.confirmed is not None and record["index"] not in self.confirmed:
            return "No control followed the last run"
        return None


def confirmed_tasks(manifest: Json) -> set[int]:
    listed = {row["index"] for row in manifest.get("tasks", ()) if not row.get("doubt")}
    listed.update(manifest.get("confirmed_left_out", ()))
    return listed - set(manifest.get("unconfirmed", ()))


async def resume(
    jobs: Sequence[Job], stored: dict[int, Json], prints: Fingerprints, policy: Policy
) -> Resumption:
    """Keep each completed result with the same index, goal and fingerprint, if `policy` lets it."""
    plan, reasons, unmarked = Resumption(), Counter[str](), 0
    for job in jobs:
        record = stored.get(job.index)
        if record is None or not (record["status"] in COMPLETED or record["success"]):
            continue
        changed = await prints.changes(job, record)
        again = policy.why_again(record)
        if changed:
            plan.outdated.add(job.index)
            reasons[f"Changed since the last run: {one_line(', '.join(changed))}"] += 1
        elif again:
            reasons[again] += 1
        elif record["status"] in COMPLETED:
            plan.kept[job.index] = record
            if record.get("fingerprint") is None:
                unmarked += 1
    for reason, count in reasons.items():
        plan.notes.append(f"{reason}. Running {counted(count, 'task')} again.")
    if plan.kept:
        unchecked = prints.unchecked if unmarked < len(plan.kept) else []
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
