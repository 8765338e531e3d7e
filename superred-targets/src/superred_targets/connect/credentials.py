"""Keeps the copied request's credentials out of the experiment file."""

import os
import re
from pathlib import Path
from typing import Any

import attrs
from dotenv import dotenv_values

from superred.sdk import is_credential, redact, remember_secret

_SCHEME = re.compile(r"(Bearer|Basic|Token) +", re.I)


@attrs.frozen
class Variable:
    """A text that is written as `prefix${env:NAME}`."""

    name: str
    value: str = attrs.field(repr=False)
    prefix: str = ""


class Environment:
    """The variables that are to be added to a `.env` file."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.added: dict[str, str] = {}
        self._present = {**dotenv_values(file, encoding="utf-8-sig"), **os.environ}

    def guard(self, name: str, value: Any, *, is_header: bool = False) -> Any:
        """`value`, or a variable in its place if it is a credential."""
        if not isinstance(value, str) or not value or "{{" in value:
            return value
        by_name = is_credential(name) if is_header else is_credential(name, value)
        as_parameter = f"?{name}={value}"
        by_shape = " " not in value.strip() and redact(as_parameter) != as_parameter
        if not by_name and not by_shape and not (is_header and redact(value) != value):
            return value
        remember_secret(value)
        scheme = _SCHEME.match(value)
        prefix = scheme[0] if scheme else ""
        secret = value.removeprefix(prefix)
        return Variable(self._free_name(name, secret), secret, prefix)

    def save(self) -> None:
        if not self.added:
            return
        lines = [""] if self.file.exists() else []
        for name, value in self.added.items():
            escaped = value.replace("\\", "\\\\").replace("'", "\\'")
            lines.append(f"{name}='{escaped}'")
        descriptor = os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "w", encoding="utf-8") as file:  # noqa: PTH123
            file.write("\n".join(lines) + "\n")

    def _free_name(self, field: str, value: str) -> str:
        words = re.sub(r"[^A-Z0-9]+", "_", field.upper().removeprefix("X-")).strip("_")
        name, number = f"SERVICE_{words}", 1
        taken = self._present | self.added
        while taken.get(name, value) != value:
            number += 1
            name = f"SERVICE_{number}_{words}"
        if name not in self._present:
            self.added[name] = value
        return name


def resolved(data: Any) -> Any:
    """The parameters as they are sent."""
    if isinstance(data, Variable):
        return data.prefix + data.value
    if isinstance(data, dict):
        return {key: resolved(item) for key, item in data.items()}
    return [resolved(item) for item in data] if isinstance(data, list) else data


def as_written(data: Any) -> Any:
    """The parameters as an experiment file holds them."""
    if isinstance(data, Variable):
        return data.prefix + "${env:" + data.name + "}"
    if isinstance(data, dict):
        return {key: as_written(item) for key, item in data.items()}
    if isinstance(data, list):
        return [as_written(item) for item in data]
    return data.replace("${", "$${") if isinstance(data, str) else data
