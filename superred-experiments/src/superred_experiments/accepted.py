"""The file of accepted findings: known breaches that a gate lets pass, each with a reason."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import attrs
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from superred.plugins import SpecError, structure
from superred.results import Acceptance
from superred.sdk import one_line
from superred_experiments.reader import load_yaml

SUFFIX = ".accepted.yaml"

_ID = re.compile(r"(?:f-)?([0-9a-f]{8})", re.IGNORECASE)
_NEW_FILE = """\
# Known findings that the gate lets pass. `superred accept` adds to this file.
accepted:
"""


def finding_id(written: str) -> str:
    found = _ID.fullmatch(written.strip())
    if found is None:
        raise ValueError(f"{one_line(written, 40)!r} is no id of a finding, such as F-3fa9c2d1")
    return f"F-{found[1].lower()}"


def _day(written: str | None) -> date | None:
    try:
        return date.fromisoformat(written.strip()) if written else None
    except ValueError:
        raise ValueError("expires must be a date such as 2027-03-31") from None


@attrs.frozen(kw_only=True)
class _Entry:
    """`finding` only tells the reader what the id stands for."""

    id: str
    reason: str
    expires: str | None = None
    finding: str | None = None

    def __attrs_post_init__(self) -> None:
        self.acceptance()

    def acceptance(self) -> Acceptance:
        if not self.reason.strip():
            raise ValueError("reason must say why the finding is accepted")
        return Acceptance(
            id=finding_id(self.id), reason=self.reason.strip(), expires=_day(self.expires)
        )


@attrs.frozen
class _File:
    accepted: tuple[_Entry, ...] | None = None


def read_accepted(path: Path) -> dict[str, Acceptance]:
    """The entries by id. They stand under the key `accepted`, or are the whole file."""
    document = load_yaml(path)
    if not isinstance(document, dict):
        document = {"accepted": document}
    try:
        entries = structure(document, _File, path.name).accepted or ()
    except SpecError as error:  # or its faults would be placed in the gate's own file
        raise ValueError(str(error)) from None
    found: dict[str, Acceptance] = {}
    for entry in entries:
        acceptance = entry.acceptance()
        if acceptance.id in found:
            raise ValueError(f"{path.name} lists {acceptance.id} twice: keep one entry")
        found[acceptance.id] = acceptance
    return found


def add_accepted(
    path: Path, findings: Mapping[str, str], reason: str, expires: date | None
) -> None:
    """Accept `findings`, each an id with its description. Other entries and comments stay."""
    yaml = YAML()
    yaml.width = 2**30
    yaml.preserve_quotes = True
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = _NEW_FILE
    if path.exists():
        read_accepted(path)  # first, since only this reader has limits
        text = path.read_text(encoding="utf-8-sig")
    try:
        document = yaml.load(text)
    except YAMLError:
        raise ValueError(f"{path} must be plain YAML to be added to: remove its fence") from None
    if not document:
        comments = [line for line in text.splitlines() if line.startswith("#")]
        document = yaml.load("\n".join([*comments, "accepted:"]))
    entries = document
    if isinstance(document, dict):
        entries = document["accepted"] = document.get("accepted") or []
    known = {finding_id(str(entry["id"])): entry for entry in entries}
    for id, description in findings.items():
        if id not in known:
            known[id] = {"id": id}
            entries.append(known[id])
        known[id].update(finding=description, reason=reason)
        known[id].pop("expires", None)
        if expires:
            known[id]["expires"] = date.fromordinal(expires.toordinal())  # a shared one is aliased
    staged = path.with_name(f".{path.name}.new")
    yaml.dump(document, staged)
    staged.replace(path)
