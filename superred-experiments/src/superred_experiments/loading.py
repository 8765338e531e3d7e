"""From a path to a checked file, in whichever format it is written."""

import os
from pathlib import Path
from typing import Any

import attrs
from dotenv import load_dotenv

from superred.plugins import registry
from superred_experiments.document import Document
from superred_experiments.files import ExperimentFile, Format, Options
from superred_experiments.native import NATIVE
from superred_experiments.nodes import Fault, Faults, FileError, Node
from superred_experiments.reader import read_file

_NO_CONTROL_ARENA = (
    "this is a control-runner file, which needs the extra control-arena: "
    'pip install ".[control-arena]" in a clone of superred'
)


def load(path: str | os.PathLike[str], **options: Any) -> ExperimentFile:
    """Read and check an experiment file, or raise a `FileError` that lists all its faults.

    `options` are the fields of `Options`. A `.env` beside the file, then one in the working
    directory, adds to the environment.
    """
    path, chosen = Path(path), Options(**options)
    for env_file in (path.parent / ".env", Path(".env")):
        try:
            load_dotenv(env_file, encoding="utf-8-sig")
        except ValueError:
            raise FileError(env_file, [Fault(0, "is not UTF-8 text. Save it as UTF-8.")]) from None
    faults = Faults(path)
    root = read_file(faults)
    schema = _format_of(root, faults)
    document = Document(
        root, faults, sections=schema.sections, file_dirs=schema.file_dirs, vars=chosen.vars
    )
    loaded = schema.read(document, chosen)
    document.check()
    warnings = [warning.text(path) for warning in sorted(set(document.warnings))]
    partial = bool(chosen.only or chosen.limit)
    return attrs.evolve(loaded, warnings=[*loaded.warnings, *warnings], partial=partial)


def _format_of(root: Node, faults: Faults) -> Format:
    if not isinstance(root.value, dict):
        message = "must be a mapping with the key 'experiments'. `superred init` writes an example."
        faults.stop(root.line, message)
    if "experiments" in root.value:
        return NATIVE
    offered: list[Format] = [offer.spec for offer in registry().from_plugins("format")]
    for schema in offered:
        if root.value.keys() & schema.keys:
            return schema
    if root.value.keys() & {"settings", "tasks"}:
        for plugin, why in registry().broken.items():
            faults.add(0, f"{plugin.distribution} failed to load: {why}")
        faults.stop(0, _NO_CONTROL_ARENA)
    return NATIVE
