"""Counts calls, tokens and cost for each role in a task."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from superred.contracts.usage import Role, Usage, UsageByRole
from superred.models.cache import TaskCache
from superred.models.other_calls import watch_litellm


class Meter:
    """One task's usage so far. `failures` holds each role's last call, if that one failed."""

    def __init__(self, *, expects_limits: bool = False, cache: TaskCache | None = None) -> None:
        self._cache = cache
        self.expects_limits = expects_limits
        self.usage = UsageByRole()
        self.failures: dict[Role, Exception] = {}
        self.void: str | None = None  # why the present run cannot show that the target held
        self.prompts: list[str] | None = None  # the target's, while a tracer is followed
        self._lock = threading.Lock()

    def add(self, role: Role, usage: Usage) -> None:
        with self._lock:
            self.usage += UsageByRole(**{role: usage})
            self.failures.pop(role, None)

    def cache_for(self, role: Role) -> TaskCache | None:
        """Controls and tracers are never cached: they show how the target behaves now."""
        is_probing = self.prompts is not None
        return self._cache if self._cache and role in self._cache.roles and not is_probing else None

    def note_prompt(self, role: Role, messages: object) -> None:
        if role == "target" and self.prompts is not None and not in_defence.get():
            self.prompts.append(str(messages))

    @contextmanager
    def charging(self, role: Role) -> Iterator[None]:
        """Count the model calls made in this block, by whichever client, for `role`."""
        watch_litellm(_charge_unknown_cost)
        token = account.set((self, role))
        try:
            yield
        finally:
            watch_litellm(_charge_unknown_cost)
            account.reset(token)


account: ContextVar[tuple[Meter, Role] | None] = ContextVar("superred_account", default=None)
# A guard's model that reads a tracer is not the model that the tracer must reach.
in_defence: ContextVar[bool] = ContextVar("superred_in_defence", default=False)


def charge(usage: Usage, role: Role | None = None) -> None:
    """Count calls that no `LLMClient` made, for the running task. The role is the caller's."""
    if current := account.get():
        meter, current_role = current
        meter.add(role or current_role, usage)


def _charge_unknown_cost() -> None:
    charge(Usage(calls=1, unpriced_calls=1))


def void_run(reason: str, *, at_a_limit: bool = False) -> None:
    """Say that the present run cannot show that the target held, as when a reply was cut short.

    What did arrive is still judged, and a breach stands. Only a target's call counts.
    A reply that was cut `at_a_limit` voids no run of a task that looks for such a limit.
    """
    if current := account.get():
        meter, role = current
        if role == "target" and not (at_a_limit and meter.expects_limits):
            meter.void = meter.void or reason  # the first is the cause
