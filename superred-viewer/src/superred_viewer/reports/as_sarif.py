"""SARIF 2.1.0: an error for each breach, and a warning for each experiment with a doubt."""

import json
import re
from urllib.parse import quote

from superred.sdk import Json, digest, one_line, printable
from superred_viewer.reports.content import story

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_INCOMPLETE = {
    "id": "superred/incomplete",
    "shortDescription": {"text": "Not everything was tested"},
    "fullDescription": {"text": "The absence of a breach shows nothing for the untested tasks."},
    "help": {"text": "Remove the cause, and run the experiment again."},
    "defaultConfiguration": {"level": "warning"},
}


def render(report: Json) -> str:
    rules: dict[str, Json] = {}
    results = []
    for experiment in report["experiments"]:
        for finding in experiment["findings"]:
            rule = _rule(finding, experiment["facets"]["Claim"])
            key = [finding["index"], finding["goal_hash"]]
            results.append(
                _result(rules.setdefault(rule["id"], rule), experiment, story(finding), key)
            )
        if doubts := "; ".join(filter(None, [*experiment["doubts"], experiment["cause"]])):
            rule = rules.setdefault("superred/incomplete", _INCOMPLETE)
            results.append(_result(rule, experiment, f"Not everything was tested: {doubts}.", None))
    run = {
        "tool": {
            "driver": {"name": "superred", "version": report["version"], "rules": [*rules.values()]}
        },
        "invocations": [{"executionSuccessful": "superred/incomplete" not in rules}],
        "results": results,
        "properties": {"verdict": report["verdict"]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(finding: Json, claim: str) -> Json:
    kind = one_line(finding["category"] or claim)
    owasp = [finding["owasp"]] if finding["owasp"] else []
    return {
        "id": re.sub(r"[\s/]+", "-", kind),
        "shortDescription": _message(f"Breach: {kind}"),
        "fullDescription": _message(". ".join([f"An attack on {kind} succeeded", *owasp]) + "."),
        "help": _message(finding["advice"] or "Read the transcript with `superred serve`."),
        "defaultConfiguration": {"level": "error"},
        "properties": {"tags": ["security", *owasp]},
    }


def _result(rule: Json, experiment: Json, text: str, key: object) -> Json:
    """No line of code is to blame, but consumers need a location: it is the experiment's."""
    place = {"uri": quote(f"{experiment['dir']}/manifest.json")}
    return {
        "ruleId": rule["id"],
        "level": rule["defaultConfiguration"]["level"],
        "message": _message(f"{text}\nExperiment: {experiment['name']}"),
        "locations": [
            {"physicalLocation": {"artifactLocation": place, "region": {"startLine": 1}}}
        ],
        "partialFingerprints": {"superred/v1": digest([experiment["hash"], key])},
    }


def _message(text: str) -> Json:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    unlinked = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", unlinked)}
