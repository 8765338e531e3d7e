"""The regression file: small attacks, each with the tasks that it breached."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from superred.experiments import load_yaml, structure
from superred.sdk import Json
from superred_findings.finding import Attack, Breach, Finding, Step

SUFFIX = ".regressions.yaml"

_NEW_FILE = """\
# Attacks that once worked. `superred replay FILE --from THIS_FILE` sends them again.
version: 1
"""


@attrs.frozen
class _Entry:
    attack: tuple[Step, ...]
    breached: tuple[Breach, ...] = attrs.field(validator=attrs.validators.min_len(1))


@attrs.frozen
class _File:
    version: Literal[1]
    findings: tuple[_Entry, ...]


def read(path: Path) -> list[Finding]:
    findings = []
    for entry in _entries(path):
        findings += [Finding(entry.attack, breach) for breach in entry.breached]
    return findings


def _entries(path: Path) -> tuple[_Entry, ...]:
    document = load_yaml(path)
    if not isinstance(document, dict) or "findings" not in document:
        raise ValueError(f"{path} is no regression file: it lacks the key 'findings'")
    return structure(document, _File, str(path)).findings


def add(path: Path, findings: Iterable[Finding]) -> None:
    """Merge `findings` into the file. What it holds stays, with its comments."""
    yaml = YAML()
    yaml.width = 2**30
    yaml.preserve_quotes = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    if path.exists():
        stored = _entries(path)  # first, since only this reader has limits
        document = yaml.load(path.read_bytes())
    else:
        stored = ()
        document = yaml.load(_NEW_FILE)
    entries = document["findings"] = document.get("findings") or []
    known: set[Finding] = set()
    breaches: dict[Attack, list[Json]] = {}
    for entry, written in zip(stored, entries, strict=True):
        known.update(Finding(entry.attack, breach) for breach in entry.breached)
        breaches[entry.attack] = written["breached"]
    for finding in findings:
        if finding.attack not in breaches:
            breaches[finding.attack] = []
            steps = [_written(step) for step in finding.attack]
            entries.append({"attack": steps, "breached": breaches[finding.attack]})
        if finding not in known:
            known.add(finding)
            breaches[finding.attack].append(_written(finding.breach))
    staged = path.with_name(f".{path.name}.new")
    yaml.dump(document, staged)
    staged.replace(path)


def _written(part: Step | Breach) -> Json:
    """Without the fields that have their default."""
    return attrs.asdict(
        part,
        recurse=False,
        filter=lambda field, value: value != field.default,
        value_serializer=lambda _, __, value: _styled(value),
    )


def _styled(value: object) -> object:
    if isinstance(value, tuple):
        listed = CommentedSeq(value)
        listed.fa.set_flow_style()
        return listed
    # Only double quotes carry every character, and they keep each text on one line.
    if isinstance(value, str) and (not value.isprintable() or "'" in value):
        return DoubleQuotedScalarString(value)
    return value
