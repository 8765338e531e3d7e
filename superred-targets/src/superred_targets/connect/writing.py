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

_ONE_AT_A_TIME = "parallel: 1  # one conversation at a time, since all runs may share it"
_SIDE_BY_SIDE = "concurrency: auto  # as many conversations at once as the service bears"


def experiment_file(
    draft: Draft,
    message: str,
    reply: str,
    secret: str | None,
    expect: str | None,
    *,
    about: str | None = None,
    scan: bool = False,
) -> str:
    """What the user has yet to give is left empty, so that the file cannot run without it."""
    name = "scan.yaml.tmpl" if scan else "experiment.yaml.tmpl"
    template = resources.files(__package__).joinpath(name).read_text()
    notes = [
        f"# {line}\n"
        for note in dict.fromkeys(draft.notes)
        for line in wrap(one_line(note, 500), 96)
    ]
    return Template(template).substitute(
        notes="".join(["#\n", *notes]) if notes else "",
        params=indent(_yaml(as_written(draft.params)), " " * (6 if scan else 8)),
        about=_quoted(about or f"An assistant that answers: {one_line(message, 200)}"),
        pace=_ONE_AT_A_TIME if draft.shares_a_conversation else _SIDE_BY_SIDE,
        secret=f"[{_quoted(secret)}]" if scan else _quoted(secret),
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
