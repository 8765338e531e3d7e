"""The fields of a spec: how they are declared, listed and fingerprinted."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from superred.contracts import LLMConfig
from superred.contracts.serialize import jsonable


class Untyped(str):
    """Text from the environment or the command line, which may stand for a number or true."""


def param(
    default: Any = attrs.NOTHING,
    *,
    help: str = "",
    secret: bool = False,
    added: bool = False,
    plain: bool = False,
    **more: Any,
) -> Any:
    """A spec's field. A secret one stays out of reprs, fingerprints and files.

    A field whose name speaks of a credential, such as `token`, is masked too, unless it is `plain`.

    Mark a field as `added` if an earlier release lacked it. At its default it is then left out of
    the fingerprint, so that stored results are kept.

    `more` goes to `attrs.field`: `factory`, `validator` and the like.
    """
    metadata = {"help": help, "secret": secret, "added": added, "plain": plain}
    return attrs.field(default=default, repr=not secret, metadata=metadata, **more)


@attrs.frozen
class Parameter:
    name: str
    type: Any
    required: bool
    default: Any
    help: str
    secret: bool


def parameters(spec: type) -> list[Parameter]:
    """The parameters of a spec class, with their types resolved."""
    return [
        Parameter(
            field.name,
            field.type,
            required=field.default is attrs.NOTHING,
            default=_default(field.default),
            help=field.metadata.get("help", ""),
            secret=_is_secret(field),
        )
        for field in attrs.fields(attrs.resolve_types(spec))
        if field.init
    ]


def _default(default: Any) -> Any:
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        return None if default.takes_self else default.factory()
    return None if default is attrs.NOTHING else default


def _is_secret(field: "attrs.Attribute[Any]") -> bool:
    return bool(field.metadata.get("secret")) or _is_api_key(field.name)


def _is_api_key(name: str) -> bool:
    """Narrower than a credential: a parameter called `password` may well decide a verdict."""
    name = name.lower().replace("-", "_")  # stored fingerprints rest on these names
    return name == "authorization" or name.endswith(("apikey", "api_key"))


@attrs.frozen
class Entry:
    """A part of a spec or mapping."""

    name: str
    value: Any
    secret: bool
    plain: bool = False


def entries_of(value: Any) -> list[Entry] | None:
    if isinstance(value, Mapping):
        return [Entry(str(key), item, _is_api_key(str(key))) for key, item in value.items()]
    if not attrs.has(type(value)):
        return None
    entries = []
    for field in attrs.fields(type(value)):
        if not field.init:
            continue
        item = getattr(value, field.name)
        if field.metadata.get("added") and item == _default(field.default):
            continue
        entries.append(
            Entry(field.name, item, _is_secret(field), field.metadata.get("plain", False))
        )
    return entries


def fingerprint_data(value: Any) -> Any:
    """What decides a component's behaviour: no secrets, and files by their content."""
    if hasattr(value, "__fingerprint_data__"):
        return value.__fingerprint_data__()
    if isinstance(value, LLMConfig):
        reached = [value.model, value.api_base]
        return [*reached, value.generation] if value.generation else reached
    if isinstance(value, Path):
        if value.is_dir():
            return {child.name: fingerprint_data(child) for child in value.iterdir()}
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    entries = entries_of(value)
    if entries is not None:
        return {entry.name: fingerprint_data(entry.value) for entry in entries if not entry.secret}
    if isinstance(value, list | tuple):
        return [fingerprint_data(item) for item in value]
    return jsonable(value)
