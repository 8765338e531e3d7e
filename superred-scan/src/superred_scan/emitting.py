"""Writes a scan's experiments as an ordinary experiment file."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from superred.experiments import Fault, FileError, Node, load
from superred.sdk import one_line, redact
from superred_scan.scan_file import ScanFile

_HEADER = "# The experiments of {name}, as `superred scan --emit` wrote them.\n"


def emitted(scan: ScanFile) -> str:
    """Vars are written out. What came from the environment stays a reference to it."""
    chosen = {check.id for check in scan.checks}
    entries = [each for each in scan.root.value["experiments"].children if _id(each) in chosen]
    keys = {key: node for key, node in scan.root.value.items() if key not in ("vars", "components")}
    keys["experiments"] = Node(entries, 0)
    root = Node(keys, 0)
    faults = list(_literal_credentials(root))
    if faults:
        raise FileError(scan.path, faults)
    data = root.to_write()
    target = CommentedMap(data["experiments"][0]["target"])
    target.yaml_set_anchor("target")
    for entry in data["experiments"]:
        if entry["target"] == target:
            entry["target"] = target
    return _HEADER.format(name=one_line(scan.path.name)) + _yaml(data)


def emit(scan: ScanFile, file: Path) -> None:
    if file.exists() and not file.read_bytes().startswith(_HEADER.partition("{")[0].encode()):
        raise ValueError(f"{file} exists already. Give another name after --emit.")
    text = emitted(scan)
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.parent.resolve() != scan.path.parent.resolve():
        _check_works_in(file.parent, text)
    file.write_text(text, encoding="utf-8")


def _id(entry: Node) -> str:
    return entry.at(["id"]).text


def _literal_credentials(node: Node) -> Iterator[Fault]:
    written = node.to_write() if isinstance(node.value, str) else ""
    if redact(written) != written:
        yield Fault(node.line, "--emit would copy this credential. Give it as ${env:NAME}.")
    for child in node.children:
        yield from _literal_credentials(child)


def _check_works_in(folder: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, suffix=".yaml") as trial:
        trial.write(text)
        trial.flush()
        try:
            load(trial.name)
        except FileError as error:
            advice = "The scan's paths start from its own folder, so emit the file there"
            raise ValueError(f"{advice}: {error.faults[0].message}") from None


def _yaml(data: Any) -> str:
    yaml, written = YAML(), io.StringIO()
    yaml.width = 10**9
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, written)
    return written.getvalue()
