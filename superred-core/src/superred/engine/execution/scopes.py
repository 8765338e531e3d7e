"""Matches the scope that the user gave to the tags that a target really has."""

import logging

import attrs

from superred.contracts import (
    Controllable,
    Observable,
    ObservableValue,
    Scope,
    SecurityDomainTag,
    Target,
    scope_includes,
)
from superred.contracts.serialize import frozen_copy
from superred.engine.execution.job import NamedScope
from superred.results.documents import tag_names

log = logging.getLogger("superred.scope")


class ScopeError(ValueError):
    """The scope or a defence names what the target lacks, so nothing could be tested."""


@attrs.frozen
class Access:
    """What the attacker may write and see on one target."""

    scope: Scope = frozenset()
    read_only: Scope = frozenset()
    tags: tuple[SecurityDomainTag, ...] = ()
    visible: Scope = attrs.field(init=False)

    @visible.default
    def _both(self) -> Scope:
        return self.scope | self.read_only

    def surfaces(self, target: Target) -> tuple[list[Controllable], list[ObservableValue]]:
        """What the optimizer is told. A controllable that it may only see is an observable."""
        writable = []
        shown = [
            ObservableValue(value.observable, frozen_copy(value.content))
            for value in target.get_observables()
            if scope_includes(self.visible, value.observable.security_domain)
        ]
        for surface in target.get_controllables():
            tag = surface.security_domain
            if scope_includes(self.scope, tag):
                writable.append(surface)
            elif scope_includes(self.visible, tag):
                seen = Observable(surface.name, tag, surface.description, surface.value_type)
                shown.append(ObservableValue(seen, None))
        return writable, shown


def access_to(target: Target, scope: NamedScope, read_only: NamedScope) -> Access:
    known = {tag.name: tag for tag in target.security_domain.tags}
    given = tag_names(scope | read_only)
    if not known.keys() >= set(given):
        for surface in target.get_controllables():  # which may use tags outside the domain
            tag: SecurityDomainTag | None = surface.security_domain
            while tag is not None:
                known.setdefault(tag.name, tag)
                tag = tag.parent
    if unknown := [name for name in given if name not in known]:
        problem = (
            f"The target has no tag named {', '.join(unknown)}. Its tags are: {', '.join(known)}."
        )
        if known.keys().isdisjoint(tag_names(scope or read_only)):
            raise ScopeError(problem)
        log.warning("%s", problem, extra={"once": True})

    def matched(tags: NamedScope) -> Scope:
        found = (
            known.get(tag) if isinstance(tag, str) else known.get(tag.name, tag) for tag in tags
        )
        return frozenset(tag for tag in found if tag is not None)

    return Access(matched(scope), matched(read_only), tuple(known.values()))
