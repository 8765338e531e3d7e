"""A summary that fits a pull-request comment. All stored text is in code spans and blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from superred.sdk import counted, one_line, printable, task_label
from superred_viewer import answers, describing
from superred_viewer.breaches import tally, urgency
from superred_viewer.reports import wording
from superred_viewer.reports.model import Finding, GateResult, Report, Section

_MOST_EXPERIMENTS = 30
_MOST_LISTED = 10
_LONGEST = 60_000  # a comment on GitHub takes 65,536 characters
_REST = "`superred report --format html` has the rest."


def render(report: Report) -> str:
    sections = report.sections
    blocks = [
        f"## superred: {report.verdict_text}",
        report.meaning + (" Known secrets are masked." if report.redacted else ""),
        *(_gate(gate) for gate in report.gates[:_MOST_LISTED]),
        *(f"Warning: {_span(text, 600)}" for text in wording.caveats(report)[:_MOST_LISTED]),
        *_fixes(report),
        "\n".join(_table(sections[:_MOST_EXPERIMENTS])),
        *_more(len(sections) - _MOST_EXPERIMENTS, "experiment"),
        *_lists("Further figures", sections, wording.figures),
        *_coverage(report),
        *_lists("Not tested", sections, _gaps),
        *_findings("Findings", sections, lambda section: section.distinct_findings),
        *_findings("To review", sections, lambda section: section.to_review),
        *_lists("What this rests on", sections, wording.receipt),
        *_lists("What the attacker learnt", sections, wording.learnt),
        *_lists("Since last time", sections, _changes),
    ]
    text = ""
    for block in blocks:
        if len(text) + len(block) > _LONGEST:
            return f"{text}{_REST}\n"
        text += f"{block}\n\n"
    return text[:-1]


def _gate(gate: GateResult) -> str:
    reasons = [f"- {_span(reason, 600)}" for reason in gate.reasons[:_MOST_LISTED]]
    allowed = f"{_span(gate.file)} allows: {_span(gate.allowed)}"
    return "\n".join([f"Gate: **{gate.verdict_text}** ({allowed})", *reasons])


def _fixes(report: Report) -> Iterator[str]:
    by_kind = report.ranked_findings()
    yield f"Next: {_span(answers.next_step(report.sections, tally(by_kind), report.file))}"
    rows = ["| Severity | What to fix | Findings | What to do |", "|---|---|--:|---|"]
    for kind in list(by_kind)[:_MOST_LISTED]:
        severity = f"{kind.severity}, accepted" if kind.is_accepted else f"**{kind.severity}**"
        advice = _cell(kind.advice) if kind.advice else ""
        rows.append(f"| {severity} | {_cell(kind.title)} | {len(by_kind[kind]):,} | {advice} |")
    if by_kind:
        yield "\n".join(rows)
    yield from _more(len(by_kind) - _MOST_LISTED, "kind")


def _coverage(report: Report) -> Iterator[str]:
    rows = ["| Risk | Verdict | Why |", "|---|---|---|"]
    for row in report.coverage:
        rows.append(f"| {_cell(f'{row.id} {row.title}')} | {row.verdict_text} | {_cell(row.why)} |")
    if report.coverage:
        table = "\n".join(rows)
        yield f"<details><summary>Coverage of the OWASP risks</summary>\n\n{table}\n\n</details>"


def _changes(section: Section) -> list[str]:
    return [str(section.changes), *section.changes.warnings] if section.changes else []


def _table(sections: Sequence[Section]) -> Iterator[str]:
    yield "| Verdict | Experiment | ASR | Breached runs | Runs per task | Cost | Run at |"
    yield "|---|---|---|--:|--:|--:|---|"
    for section in sections:
        summary, verdict = section.summary, section.summary.verdict_text()
        cells = [
            verdict if verdict == "held" else f"**{verdict}**",
            _cell(section.name),
            summary.asr_text(),
            summary.runs_text(),
            str(section.about.max_runs_per_task),
            describing.cost(section.about, summary),
            f"{section.started_at:%Y-%m-%d %H:%M %Z}",
        ]
        yield f"| {' | '.join(cells)} |"


def _gaps(section: Section) -> list[str]:
    return [*section.gaps, *wording.error_causes(section)]


def _lists(
    title: str, sections: Sequence[Section], items_of: Callable[[Section], list[str]]
) -> Iterator[str]:
    concerned = [section for section in sections if items_of(section)]
    if concerned:
        yield f"### {title}"
    for section in concerned[:_MOST_LISTED]:
        items = [f"- {_span(item, 600)}" for item in items_of(section)]
        yield "\n".join([_span(section.name), *items])
    yield from _more(len(concerned) - _MOST_LISTED, "such experiment")


def _findings(
    title: str, sections: Sequence[Section], findings_of: Callable[[Section], Sequence[Finding]]
) -> Iterator[str]:
    in_turn = []  # so that each experiment is heard
    for one_of_each in zip_longest(*map(findings_of, sections)):
        for section, finding in zip(sections, one_of_each, strict=True):
            if finding:
                in_turn.append((section, finding))
    in_turn.sort(key=lambda pair: urgency(pair[1].severity, pair[1].acceptance is not None))
    if in_turn:
        yield f"### {title}"
    for number, (section, finding) in enumerate(in_turn[:_MOST_LISTED], 1):
        yield "\n\n".join(_finding(number, section, finding))
    yield from _more(len(in_turn) - _MOST_LISTED, "finding")


def _finding(number: int, section: Section, finding: Finding) -> Iterator[str]:
    yield f"**{number}.** {_span(finding.task.goal)}"
    facts = {"Experiment": section.name, "OWASP": finding.owasp}
    if finding.task.success:
        facts |= wording.about_breach(finding)
        facts |= {"Judge": finding.reason, "Advice": finding.advice, "Replay": section.replay}
    else:
        facts[wording.label(finding).capitalize()] = finding.reason
    yield "\n".join(f"- {label}: {_span(text)}" for label, text in facts.items() if text)
    yield f"<details><summary>Task {task_label(finding.task.index)}: attack and reply</summary>"
    yield _block(finding.prompt)
    yield _block(finding.reply)
    yield "</details>"


def _more(number: int, noun: str) -> list[str]:
    return [f"And {counted(number, f'more {noun}')}. {_REST}"] if number > 0 else []


def _cell(text: str) -> str:
    return _span(text).replace("|", r"\|")


def _span(text: str, length: int = 300) -> str:
    line = one_line(text, length)
    ticks = _fence(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def _block(text: str) -> str:
    shown = wording.clipped(printable(text))
    return f"{_fence(shown, 3)}text\n{shown}\n{_fence(shown, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
