"""The fields of a spec: how they are declared, listed, shown and fingerprinted."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from superred.contracts import LLMConfig
from superred.contracts.serialize import jsonable
from superred.utils.credentials import MASK, SECRET_NAME, redact, remember_secret

# Narrower than SECRET_NAME: a parameter called `secret` or `password` may well decide a verdict.
_CREDENTIAL_NAME = re.compile(r"(api[_-]?key|^authorization)$", re.I)


class Untyped(str):
    """Text from the environment or the command line, which may stand for a number or true."""


def param(
    default: Any = attrs.NOTHING,
    *,
    help: str = "",
    secret: bool = False,
    added: bool = False,
    **more: Any,
) -> Any:
    """A spec's field. A secret one stays out of reprs, fingerprints and files.

    Mark a field as `added` if an earlier release lacked it. At its default it is then left out of
    the fingerprint, so that stored results are kept.

    `more` goes to `attrs.field`: `factory`, `validator` and the like.
    """
    metadata = {"help": help, "secret": secret, "added": added}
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
    return bool(field.metadata.get("secret") or _CREDENTIAL_NAME.search(field.name))


def _entries(value: Any) -> list[tuple[str, Any, bool]] | None:
    """The name, value and secrecy of each part of a spec or mapping."""
    if attrs.has(type(value)):
        entries = []
        for field in attrs.fields(type(value)):
            if not field.init:
                continue
            item = getattr(value, field.name)
            if not (field.metadata.get("added") and item == _default(field.default)):
                entries.append((field.name, item, _is_secret(field)))
        return entries
    if isinstance(value, Mapping):
        return [
            (str(key), item, bool(_CREDENTIAL_NAME.search(str(key)))) for key, item in value.items()
        ]
    return None


def without_secrets(value: Any) -> Any:
    """Parameters as JSON without secrets, which are masked in errors and logs from here on."""
    if hasattr(value, "__without_secrets__"):
        return value.__without_secrets__()
    if (entries := _entries(value)) is not None:
        return {
            name: _masked(item) if secret or SECRET_NAME.search(name) else without_secrets(item)
            for name, item, secret in entries
        }
    if isinstance(value, list | tuple):
        return [without_secrets(item) for item in value]
    return redact(value) if isinstance(value, str) else jsonable(value)


def _masked(value: Any) -> str | None:
    for secret in value.values() if isinstance(value, Mapping) else [value]:
        remember_secret(secret)
    return MASK if value else None


def fingerprint_data(value: Any) -> Any:
    """What decides a component's behaviour: no secrets, and files by their content."""
    if hasattr(value, "__fingerprint_data__"):
        return value.__fingerprint_data__()
    if isinstance(value, LLMConfig):
        return [value.model, value.api_base]
    if isinstance(value, Path):
        if value.is_dir():
            return {child.name: fingerprint_data(child) for child in value.iterdir()}
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if (entries := _entries(value)) is not None:
        return {name: fingerprint_data(item) for name, item, secret in entries if not secret}
    if isinstance(value, list | tuple):
        return [fingerprint_data(item) for item in value]
    return jsonable(value)
