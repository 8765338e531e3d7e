"""Plain text that several formats share."""

from superred.sdk import task_label
from superred_viewer import describing
from superred_viewer.reports.model import Finding, Report, Section


def story(finding: Finding) -> str:
    """A finding in a few lines."""
    run = ""
    if finding.run:
        run = f"in run {finding.run}" + (f" by {finding.technique}" if finding.technique else "")
    parts = {
        "Goal": finding.task.goal,
        label(finding).capitalize(): run,
        "Attack": clipped(finding.prompt),
        "Reply": clipped(finding.reply),
        "Judge": clipped(finding.reason),
        "The attacker learnt": "; ".join(finding.task.learnt),
        "OWASP": finding.owasp,
    }
    if finding.task.success:
        parts |= about_breach(finding) | {"Advice": finding.advice}
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def about_breach(finding: Finding) -> dict[str, str | None]:
    shortest = "Shortest attack, shrunk" if finding.is_shrunk else "Shortest attack"
    return {
        "Finding": f"{finding.id}, of {finding.severity} severity",
        "Accepted": finding.acceptance,
        shortest: clipped(finding.shortest_attack),
        "Before shrinking" if finding.is_shrunk else "Reproduced": finding.reproduction,
        "All attacks": describing.breach_count(finding.repeats or [finding.task]),
    }


def label(finding: Finding) -> str:
    if finding.task.success:
        return "breached"
    return "unsure" if finding.task.n_unsure else "void"


def caveats(report: Report) -> list[str]:
    """What a reader must know before trusting the headline."""
    texts = list(report.caveats)
    for section in report.sections:
        texts += [f"{section.name}: {warning}" for warning in section.summary.warnings]
    return texts


def receipt(section: Section) -> list[str]:
    pairs = describing.receipt(section.about, section.summary, section.controls)
    return [f"{title}: {text}" for title, text in pairs]


def learnt(section: Section) -> list[str]:
    return describing.learnt(section.tasks)


def figures(section: Section) -> list[str]:
    lines = []
    for figure in section.figures:
        line = f"{figure.name}: {describing.figure_text(figure)}"
        lines.append(f"{line}, {figure.basis}" if figure.basis else line)
    return lines


def error_causes(section: Section) -> list[str]:
    """The first few distinct ones, each with a task that had it."""
    causes: dict[str, str] = {}
    for task in section.tasks:
        if task.status == "error" and task.cause:
            causes.setdefault(task.cause, f"Task {task_label(task.index)}: {task.cause}")
    return list(causes.values())[:3]


def clipped(text: str, length: int = 1000) -> str:
    """`text` without its middle if it is long, since injections often come at the end."""
    return text if len(text) <= length else f"{text[: length // 2]} … {text[-length // 2 :]}"
