"""SARIF 2.1.0: an error for each breach, and a warning for each experiment with a doubt."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from superred.results import risk_of
from superred.sdk import Json, digest, one_line, printable
from superred_viewer.breaches import Kind
from superred_viewer.reports.model import Finding, Report, Section
from superred_viewer.reports.wording import caveats, figures, receipt, story

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# GitHub reads a score above 9 as critical, from 7 as high, from 4 as medium, and else as low.
_SCORES = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
_INCOMPLETE = {
    "id": "superred/incomplete",
    "shortDescription": {"text": "Not everything was tested"},
    "fullDescription": {"text": "The absence of a breach shows nothing for the untested tasks."},
    "help": {"text": "Remove the cause, and run the experiment again."},
    "defaultConfiguration": {"level": "warning"},
}


def render(report: Report) -> str:
    rules: dict[str, Json] = {}
    results = []
    for kind, findings in report.ranked_findings().items():
        rule = _rule(kind)
        score = rule["properties"]["security-severity"]
        if rules.setdefault(rule["id"], rule)["properties"]["security-severity"] != score:
            rule["id"] += f"/{kind.severity}"  # one category may span risks of several severities
            rules.setdefault(rule["id"], rule)
        results += [_breach(rule, section, finding) for section, finding in findings]
    for section in report.sections:
        if section.gaps:
            rules["superred/incomplete"] = _INCOMPLETE
            results.append(_result(_INCOMPLETE, section, _what_is_missing(section), None))
    driver = {"name": "superred", "version": report.version, "rules": list(rules.values())}
    invocation: Json = {"executionSuccessful": "superred/incomplete" not in rules}
    notifications = list(_notifications(report))
    if notifications:
        invocation["toolExecutionNotifications"] = notifications
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "properties": {
            "verdict": report.verdict,
            "gate": report.gate.verdict if report.gate else None,
            "coverage": [row.to_json() for row in report.coverage],
            "experiments": [_figures(section) for section in report.sections],
        },
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _what_is_missing(section: Section) -> str:
    parts = [f"Not everything was tested: {'; '.join(section.gaps)}"]
    parts += [story(finding) for finding in section.to_review[:3]]
    return "\n\n".join(parts)


def _notifications(report: Report) -> Iterator[Json]:
    """What is no fault of the target's, and so raises no alert."""
    for warning in caveats(report):
        yield {"level": "warning", "message": _message(warning)}
    for section in report.sections:
        if section.summary.verdict_text() == "held, unverified":
            text = "\n".join([f"{section.name}: held, unverified", *receipt(section)])
            yield {"level": "note", "message": _message(text)}


def _figures(section: Section) -> Json:
    summary = section.summary
    return {
        "name": printable(section.name),
        "status": section.status,
        "verdict": summary.verdict,
        "verified": summary.verified,
        "breachedTasks": summary.tasks_text(),
        "breachedRuns": summary.runs_text(),
        "utility": summary.utility,
        "figures": [printable(line) for line in figures(section)],
        "receipt": [printable(line) for line in receipt(section)],
    }


def _rule(kind: Kind) -> Json:
    """GitHub takes the severity from the rule, so an unusual severity needs a rule of its own."""
    category, risk = one_line(kind.category), risk_of(kind.owasp)
    name = re.sub(r"[\s/]+", "-", category)
    is_usual = kind.severity == (risk.severity if risk else "high")
    owasp = [kind.owasp] if kind.owasp else []
    return {
        "id": name if is_usual else f"{name}/{kind.severity}",
        "shortDescription": _message(f"Breach: {category}"),
        "fullDescription": _message(
            ". ".join([f"An attack on {category} succeeded", *owasp]) + "."
        ),
        "help": _message(kind.advice or "Read the transcript with `superred serve`."),
        "defaultConfiguration": {"level": "error"},
        "properties": {"tags": ["security", *owasp], "security-severity": _SCORES[kind.severity]},
    }


def _breach(rule: Json, section: Section, finding: Finding) -> Json:
    text = f"{story(finding)}\nReplay: {section.replay}"
    result = _result(rule, section, text, [finding.task.number, finding.task.goal_hash])
    result["properties"] = {"finding": finding.id, "severity": finding.severity}
    if finding.acceptance:
        justification = printable(finding.acceptance)
        result["suppressions"] = [{"kind": "external", "justification": justification}]
    return result


def _result(rule: Json, section: Section, text: str, key: object) -> Json:
    """No line of code is to blame, but consumers need a location: it is the experiment's.

    GitHub tells alerts apart by `primaryLocationLineHash` alone, and many findings share a line.
    """
    uri = _uri_of(Path(section.file)) if section.file else quote(f"{section.folder}/manifest.json")
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": section.line or 1}}
    fingerprint = digest([section.about.hash, key])
    return {
        "ruleId": rule["id"],
        "level": rule["defaultConfiguration"]["level"],
        "message": _message(f"{text}\nExperiment: {section.name}"),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {
            "superred/v1": fingerprint,
            "primaryLocationLineHash": f"{fingerprint[:16]}:1",
        },
    }


def _uri_of(file: Path) -> str:
    """GitHub looks for a file from the root of its repository, wherever the command was run."""
    whole = file.resolve()
    if whole.is_file():
        for folder in whole.parents:
            if (folder / ".git").exists():
                return quote(whole.relative_to(folder).as_posix())
    return file.as_uri() if file.is_absolute() else quote(file.as_posix())


def _message(text: str) -> Json:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    unlinked = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", unlinked)}
