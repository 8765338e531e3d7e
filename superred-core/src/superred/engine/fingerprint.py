"""Digests of all that decides a verdict, each under a name that tells the user what changed."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TypeAlias

from superred.contracts import Target
from superred.contracts.serialize import digest

Fingerprint: TypeAlias = dict[str, str]

CONFIG = "config"


def digests(role: str, data: object) -> Fingerprint:
    """One digest for each key of a mapping, or else one for the whole."""
    if isinstance(data, Mapping):
        return {f"{role}.{key}": digest(value) for key, value in data.items()}
    return {role: digest(data)}


def offered(role: str, instance: object) -> Fingerprint | None:
    """From the `fingerprint` attribute or method of a target, optimizer or task."""
    data = getattr(instance, "fingerprint", None)
    return None if data is None else digests(role, data() if callable(data) else data)


def of_instance(role: str, instance: object) -> Fingerprint:
    """What can be told about a hand-built part before it is used."""
    found = {f"{role}.class": digest(type(instance).__name__)}  # pickling loses __qualname__
    if (own := offered(role, instance)) is not None:
        return found | own
    if isinstance(instance, Target):
        with suppress(Exception):  # some targets have no observables before they are configured
            contents = {seen.observable.name: seen.content for seen in instance.get_observables()}
            found |= digests(f"{role}.observables", contents)
    return found


def setting(name: object = None, value: object = None, *_: object, **more: object) -> Fingerprint:
    return {f"{CONFIG}.{name}": digest([value, more] if more else value)}
