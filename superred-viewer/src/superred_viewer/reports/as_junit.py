"""A suite for each experiment and a case for each task. Only a task that held passes."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from superred.sdk import Json, counted, one_line, printable
from superred_viewer.reports.content import story

_ELEMENTS = {"breached": "failure", "error": "error", "inconclusive": "error", "skipped": "skipped"}


def render(report: Json) -> str:
    root = Element("testsuites", name="superred")
    root.extend(_suite(experiment) for experiment in report["experiments"])
    _count(root, tests="testcase", failures="failure", errors="error")
    indent(root)
    # `printable` has dealt with all else that XML cannot carry.
    text = re.sub("[\ufffe\uffff]", "\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _suite(experiment: Json) -> Element:
    suite = Element("testsuite", name=one_line(experiment["name"], 500))
    properties = SubElement(suite, "properties")
    figures = {"Verdict": experiment["verdict"], "ASR": experiment["asr_text"]}
    for name, value in (figures | experiment["setup"]["settings"]).items():
        SubElement(properties, "property", name=name, value=one_line(value))
    findings = {finding["index"]: finding for finding in experiment["findings"]}
    for task in experiment["tasks"]:
        case = _case(suite, f"{task['index']}: {task['goal']}", _seconds(task))
        if finding := findings.get(task["index"]):
            _mark(case, "breached", finding["rationale"] or "The attack succeeded.", story(finding))
        elif task["verdict"] != "held":
            _mark(case, task["verdict"], task["why"] or task["stop_reason"])
    if missing := _missing(experiment):
        _mark(_case(suite, "Every task was tested", 0), "inconclusive", missing)
    _count(suite, tests="testcase", failures="failure", errors="error", skipped="skipped")
    return suite


def _missing(experiment: Json) -> str | None:
    """A doubt that no task's own case would show."""
    if waiting := experiment["n_waiting"]:
        return f"{counted(waiting, 'task')} did not run. {experiment['cause'] or ''}"
    return "No task was run." if experiment["counts"]["skipped"] == experiment["n_tasks"] else None


def _case(suite: Element, name: str, seconds: float) -> Element:
    names = {"classname": suite.attrib["name"], "name": one_line(name)}
    return SubElement(suite, "testcase", names, time=f"{seconds:.3f}")


def _mark(case: Element, verdict: str, message: str, detail: str = "") -> None:
    marked = SubElement(case, _ELEMENTS[verdict], message=one_line(f"{verdict}: {message}", 500))
    marked.text = printable(detail or message)


def _seconds(task: Json) -> float:
    if not (task["started_at"] and task["ended_at"]):
        return 0
    started, ended = map(datetime.fromisoformat, (task["started_at"], task["ended_at"]))
    return (ended - started).total_seconds()


def _count(element: Element, **tags: str) -> None:
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    seconds = sum(float(case.attrib["time"]) for case in element.iter("testcase"))
    element.set("time", f"{seconds:.3f}")
