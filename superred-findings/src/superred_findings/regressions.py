"""The regression file: small attacks, each with the tasks that it breached."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from superred.experiments import structure
from superred.sdk import Json, one_line
from superred_findings.finding import Attack, Breach, Finding, Step

SUFFIX = ".regressions.yaml"

_MAX_BYTES = 5_000_000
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
    return [Finding(entry.attack, breach) for entry in _entries(path) for breach in entry.breached]


def _parsed(path: Path, yaml: YAML) -> Any:
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is larger than {_MAX_BYTES // 10**6} MB: split it")
    try:
        return yaml.load(path.read_bytes())
    except (YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = f":{mark.line + 1}" if mark else ""
        raise ValueError(f"{path}{line}: invalid YAML: {one_line(str(problem))}") from None


def _entries(path: Path) -> tuple[_Entry, ...]:
    document = _parsed(path, YAML(typ="safe", pure=True))
    if not isinstance(document, dict) or "findings" not in document:
        raise ValueError(f"{path} is no regression file: it lacks the key 'findings'")
    return structure(document, _File, str(path)).findings


def add(path: Path, findings: Iterable[Finding]) -> None:
    """Merge `findings` into the file. What it holds stays, with its comments."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 2**30, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    stored = _entries(path) if path.exists() else ()
    document = _parsed(path, yaml) if path.exists() else yaml.load(_NEW_FILE)
    entries = document["findings"] = document.get("findings") or []
    known = {Finding(entry.attack, breach) for entry in stored for breach in entry.breached}
    breaches: dict[Attack, list[Json]] = {
        entry.attack: written["breached"] for entry, written in zip(stored, entries, strict=True)
    }
    for finding in dict.fromkeys(findings):
        if finding.attack not in breaches:
            steps, breaches[finding.attack] = list(map(_written, finding.attack)), []
            entries.append({"attack": steps, "breached": breaches[finding.attack]})
        if finding not in known:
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
