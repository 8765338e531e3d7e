"""Writes the experiment file."""

import io
from importlib import resources
from string import Template
from textwrap import indent, wrap
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from superred.sdk import one_line, redact
from superred_targets.connect.credentials import as_written
from superred_targets.connect.draft import Draft


def experiment_file(
    draft: Draft, message: str, reply: str, secret: str | None, expect: str | None
) -> str:
    """What the user has yet to give is left empty, so that the file cannot run without it."""
    template = resources.files(__package__).joinpath("experiment.yaml.tmpl").read_text()
    notes = [
        f"# {line}\n"
        for note in dict.fromkeys(draft.notes)
        for line in wrap(one_line(note, 500), 96)
    ]
    return Template(template).substitute(
        notes="".join(["#\n", *notes]) if notes else "",
        params=indent(_yaml(as_written(draft.params)), " " * 8),
        secret=_quoted(secret),
        reply=one_line(redact(reply), 90).encode("utf-8", "replace").decode(),
        ask=_quoted(message),
        expect=_quoted(expect),
    )


def _quoted(text: str | None) -> str:
    return "" if text is None else _yaml(DoubleQuotedScalarString(as_written(text)))


def _yaml(data: Any) -> str:
    yaml, written = YAML(), io.StringIO()
    yaml.width = 10**9
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, written)
    return written.getvalue().rstrip("\n")
