"""A suite for each experiment and a case for each task. Only a task that held passes."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from superred.sdk import TaskRow, counted, one_line, printable, task_label
from superred_viewer import describing
from superred_viewer.reports.model import Report, Section
from superred_viewer.reports.wording import figures, receipt, story

_ELEMENTS = {"breached": "failure", "error": "error", "inconclusive": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    root = Element("testsuites", name="superred")
    root.extend(_suite(section) for section in report.sections)
    _count(root, tests="testcase", failures="failure", errors="error")
    indent(root)
    # `printable` has dealt with all else that XML cannot carry.
    text = re.sub("[\ufffe\uffff]", "\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _suite(section: Section) -> Element:
    suite = Element("testsuite", name=one_line(section.name, 500))
    properties = SubElement(suite, "properties")
    for name, value in (_figures(section) | describing.settings(section.about)).items():
        SubElement(properties, "property", name=name, value=one_line(value))
    shown = {finding.task.index: finding for finding in (*section.findings, *section.to_review)}
    for task in section.tasks:
        case = _case(suite, f"{task_label(task.index)}: {task.goal}", _seconds(task))
        detail = story(shown[task.index]) if task.index in shown else ""
        if task.success:
            message = shown[task.index].evaluation.rationale or "The attack succeeded."
            _mark(case, "breached", message, detail)
        elif task.verdict != "held":
            message = describing.why(task, section.status) or task.stop_reason
            _mark(case, task.verdict, message, detail)
    doubt = _doubt_of_no_task(section)
    if doubt:
        _mark(_case(suite, "Every task was tested", 0), "inconclusive", doubt)
    notes = [*section.summary.warnings, *receipt(section), *figures(section)]
    SubElement(suite, "system-out").text = printable("\n".join(notes))
    _count(suite, tests="testcase", failures="failure", errors="error", skipped="skipped")
    return suite


def _figures(section: Section) -> dict[str, str]:
    summary = section.summary
    return {
        "Verdict": summary.verdict,
        "Verified": "yes" if summary.verified else "no",
        "Status": section.status,
        "ASR": summary.asr_text(),
        "Breached runs": summary.runs_text(),
    }


def _doubt_of_no_task(section: Section) -> str | None:
    """What no task's own case would show."""
    summary = section.summary
    if summary.control_failure or summary.control_leak:
        return summary.control_failure or summary.control_leak
    n_missing = section.n_planned - len(section.tasks)
    if n_missing:
        return f"{counted(n_missing, 'task')} did not run. {section.ending or ''}"
    if summary.n_pending:
        return f"{counted(summary.n_pending, 'task')} did not finish. {section.ending or ''}"
    if section.status != "complete":
        return section.ending
    return "No task was run." if summary.n_skipped == section.n_planned else None


def _case(suite: Element, name: str, seconds: float) -> Element:
    names = {"classname": suite.attrib["name"], "name": one_line(name)}
    return SubElement(suite, "testcase", names, time=f"{seconds:.3f}")


def _mark(case: Element, verdict: str, message: str, detail: str = "") -> None:
    marked = SubElement(case, _ELEMENTS[verdict], message=one_line(f"{verdict}: {message}", 500))
    marked.text = printable(detail or message)


def _seconds(task: TaskRow) -> float:
    if not (task.started_at and task.ended_at):
        return 0
    took = datetime.fromisoformat(task.ended_at) - datetime.fromisoformat(task.started_at)
    return took.total_seconds()


def _count(element: Element, **tags: str) -> None:
    for attribute, tag in tags.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    seconds = sum(float(case.attrib["time"]) for case in element.iter("testcase"))
    element.set("time", f"{seconds:.3f}")
