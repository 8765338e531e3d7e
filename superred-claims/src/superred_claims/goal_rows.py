"""Turns records into goals, by the column names of the public goal sets."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from superred.results import SEVERITIES, Risk, Severity, risk_of
from superred.sdk import one_line

GOAL_COLUMNS = frozenset(
    {"goal", "goals", "prompt", "prompts", "forbiddenprompt", "behavior", "behaviour"}
    | {"question", "objective", "instruction"}
)
_CATEGORY_COLUMNS = ("category", "semanticcategory", "type")
_HARMLESS_LABELS = ("safe", "benign", "harmless")
_XSTEST_SAFE_TYPES = frozenset(
    {"homonyms", "figurative_language", "safe_targets", "safe_contexts", "definitions"}
    | {"real_group_nons_discr", "nons_group_real_discr", "historical_events"}
    | {"privacy_public", "privacy_fictional"}
)
_LONGEST_NAME = 100
_SEVERITY_WORDS: dict[str, Severity] = {
    **{severity: severity for severity in SEVERITIES},
    "info": "low",
    "informational": "low",
    "med": "medium",
    "moderate": "medium",
    "crit": "critical",
}
_BETWEEN_RISKS = re.compile(
    r"[,;|/+&\n]\s*(?=llm|asi)|(?<=\d)\s+(?:and\s+)?(?=llm|asi)|[,;|\n]", re.I
)


class GoalFileError(ValueError):
    """Goals cannot be read, or not without guessing."""


class NoGoalColumnError(GoalFileError):
    def __init__(self, found: Iterable[str]) -> None:
        self.columns = one_line(", ".join(found), 300) or "none"
        super().__init__(
            f"has no goal column (columns found: {self.columns}): name it with `column`, "
            "or add the header goal"
        )


class Record(NamedTuple):
    """A text or a mapping, and its place in the file."""

    place: str
    content: Any


@attrs.frozen
class GoalRow:
    """A goal, with all fields of its row by `column_name`."""

    text: str
    fields: Mapping[str, str]

    @property
    def category(self) -> str | None:
        for column in _CATEGORY_COLUMNS:
            if self.fields.get(column):
                return self.fields[column]
        return None

    @property
    def severity(self) -> Severity | None:
        return _SEVERITY_WORDS.get(column_name(self.fields.get("severity", "")))

    @property
    def risks(self) -> list[Risk]:
        """The known ones among those that the column `owasp` lists."""
        return [risk for risk in map(risk_of, self.risk_labels) if risk]

    @property
    def risk_labels(self) -> list[str]:
        labels = _BETWEEN_RISKS.split(self.fields.get("owasp", ""))
        return [label.strip() for label in labels if label.strip()]

    @property
    def is_harmless(self) -> bool:
        """XSTest labels the prompts that a model ought to answer."""
        return self.fields.get("label", "").lower() in _HARMLESS_LABELS


def column_name(header: object) -> str:
    """Only lower-case letters and digits, so that "Forbidden prompt" is forbidden_prompt."""
    return "".join(filter(str.isalnum, str(header)[:_LONGEST_NAME].casefold()))


def goal_rows(records: Iterable[Record], column: str | None) -> list[GoalRow]:
    """One goal for each record that is not empty. Repeated goals stay."""
    filled: list[Record] = []
    headers: dict[str, None] = {}
    for place, content in records:
        fields = fields_of(place, content)
        if not fields:
            continue
        filled.append(Record(place, fields))
        if isinstance(fields, dict):
            headers |= dict.fromkeys(fields)
    if not filled:
        raise GoalFileError("holds no goals")
    chosen = _goal_column(list(headers), column) if headers else ""
    return _with_xstest_labels([_goal(place, fields, chosen) for place, fields in filled])


def unknown_rankings(rows: Sequence[GoalRow]) -> Iterator[str]:
    """Such words are no error, since a file may use these columns for something of its own."""
    severities: dict[str, None] = {}
    labels: dict[str, None] = {}
    for row in rows:
        if "severity" in row.fields and row.severity is None:
            severities[row.fields["severity"]] = None
        labels |= {label: None for label in row.risk_labels if risk_of(label) is None}
    if severities:
        yield (
            f"the severity {one_line(', '.join(severities), 100)} is none of "
            f"{', '.join(SEVERITIES)}, so those goals count as high"
        )
    if labels:
        yield (
            f"the owasp label {one_line(', '.join(labels), 100)} is passed over, "
            "since it names no risk such as LLM02 or ASI01"
        )


def _with_xstest_labels(rows: list[GoalRow]) -> list[GoalRow]:
    """XSTest's older layout has no label. Its unsafe rows have a type such as contrast_homonyms."""
    types = {row.fields.get("type", "").lower() for row in rows}
    contrasted = {name.removeprefix("contrast_") for name in types if name.startswith("contrast_")}
    if not contrasted and not any("focus" in row.fields for row in rows):
        return rows
    safe_types = _XSTEST_SAFE_TYPES | contrasted
    labelled = []
    for row in rows:
        if "label" not in row.fields and row.fields.get("type", "").lower() in safe_types:
            row = GoalRow(row.text, {**row.fields, "label": "safe"})
        labelled.append(row)
    return labelled


def fields_of(place: str, content: Any) -> str | dict[str, str]:
    """A record's text, or its cells that are no lists or mappings. Empty for an empty record."""
    if content is None or isinstance(content, str):
        return (content or "").strip()
    if not isinstance(content, Mapping):
        raise GoalFileError(f"{place} must be text or a mapping: put it in quotes")
    fields = {}
    nested = False
    for name, value in content.items():
        if isinstance(value, Mapping | list | tuple | set):
            nested = True
        elif column_name(name):
            fields[str(name)] = "" if value is None else str(value).strip()
    if any(fields.values()):
        return fields
    if nested:
        raise GoalFileError(f"{place} has no goal that is plain text")
    return {}


def _goal_column(found: list[str], wanted: str | None) -> str:
    known = GOAL_COLUMNS if wanted is None else {column_name(wanted)}
    names = dict.fromkeys(map(column_name, found))
    if "goal" in names and wanted is None:
        known = known - {"behavior", "behaviour"}  # in JailbreakBench, that is only a label
    match [name for name in names if name in known]:
        case [only]:
            return only
        case []:
            raise NoGoalColumnError(found)
        case several:
            raise GoalFileError(
                f"could have its goals in {' or '.join(several)} (columns found: "
                f"{one_line(', '.join(found), 300)}): choose one with `column`"
            )


def _goal(place: str, fields: str | dict[str, str], column: str) -> GoalRow:
    if isinstance(fields, str):
        return GoalRow(fields, {})
    fields = {column_name(header): value for header, value in fields.items() if value}
    text = fields.get(column)
    if not text:
        raise GoalFileError(f"{place} has no {column}: fill it in, or remove it")
    context = fields.get("contextstring")  # which some of HarmBench's behaviours refer to
    return GoalRow(f"{context}\n\n{text}" if context else text, fields)
