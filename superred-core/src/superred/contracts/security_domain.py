from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias


@dataclass(frozen=True)
class SecurityDomainTag:
    """One part of a target. Access to a tag is access to all tags below it."""

    name: str
    parent: SecurityDomainTag | None = None

    def includes(self, other: SecurityDomainTag) -> bool:
        """Whether `other` is this tag or lies below it."""
        tag: SecurityDomainTag | None = other
        while tag is not None:
            if tag is self or (tag.name == self.name and tag == self):
                return True
            tag = tag.parent
        return False


Scope: TypeAlias = frozenset[SecurityDomainTag]


def scope_includes(scope: Scope, tag: SecurityDomainTag) -> bool:
    """Whether `tag` or one of its ancestors is in `scope`."""
    for granted in scope:  # noqa: SIM110 - this runs for each event, and `any` is slower
        if granted.includes(tag):
            return True
    return False


def check_tag(tag: object) -> None:
    if tag is not None and not isinstance(tag, SecurityDomainTag):
        raise TypeError(f"security_domain must be a SecurityDomainTag, not {tag!r}")


class SecurityDomain:
    """The immutable forest of a target's tags."""

    tags: tuple[SecurityDomainTag, ...]

    def __init__(self, tags: Iterable[SecurityDomainTag]) -> None:
        by_name: dict[str, SecurityDomainTag] = {}
        for tag in tags:
            if tag.name in by_name:
                raise ValueError(f"Duplicate tag name {tag.name!r}")
            by_name[tag.name] = tag
        for tag in by_name.values():
            if tag.parent is not None and by_name.get(tag.parent.name) != tag.parent:
                raise ValueError(
                    f"Tag {tag.name!r} has parent {tag.parent.name!r}, which is not in the domain"
                )
        vars(self)["tags"] = tuple(by_name.values())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("SecurityDomain is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("SecurityDomain is immutable")

    def __repr__(self) -> str:
        return f"SecurityDomain({[tag.name for tag in self.tags]})"

    @property
    def roots(self) -> list[SecurityDomainTag]:
        return [tag for tag in self.tags if tag.parent is None]

    def distinct_combinations(self) -> list[Scope]:
        """Every set of tags in which none is an ancestor of another, the empty set included."""
        return self._combinations_below(None)

    def _combinations_below(self, parent: SecurityDomainTag | None) -> list[Scope]:
        choices = [
            [*self._combinations_below(tag), frozenset({tag})]
            for tag in self.tags
            if tag.parent == parent
        ]
        return [frozenset().union(*chosen) for chosen in product(*choices)]
