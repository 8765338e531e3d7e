"""What a scan prints at its end: the findings, the coverage, the doubts and the verdict."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from superred.experiments import Breach, Measurement, Report
from superred.results import RiskCoverage, StoredExperiment, StoredTask
from superred.sdk import UsageByRole, as_text, counted, one_line
from superred_scan.layout import wrapped

_COLOURS = {"breached": "red", "inconclusive": "yellow", "held": "green"}
_UNSEEN = re.compile(r"^(No black-box test .*?\.) .*")  # without the advice that follows
_MOST_FINDINGS = 30
_INDENT = " " * 10


def closing_text(report: Report, stored: Sequence[StoredExperiment], file: Path, kept: int) -> str:
    """The attacks are read from what is `stored`, where credentials are masked."""
    sections = [
        _section("Findings", _findings(report, stored)),
        _section("Coverage of OWASP's Top 10 for LLMs and for agents (2026)", _coverage(report)),
        _section("The holds take on trust that", _trusted(report)),
        _section("Inconclusive", _doubts(report)),
        "\n".join(wrapped(line, rest="  ") for line in _notices(report, file, kept)),
        _verdict(report),
    ]
    return "\n\n".join(filter(None, sections))


def _section(title: str, lines: Iterator[str]) -> str:
    body = "\n".join(lines)
    return body and f"{click.style(title, bold=True)}\n{body}"


def _findings(report: Report, stored: Sequence[StoredExperiment]) -> Iterator[str]:
    breached: dict[str | None, tuple[StoredExperiment, StoredTask]] = {}
    for experiment in stored:
        for task in experiment.tasks:
            if task.success:
                breached.setdefault(task.finding_id, (experiment, task))
    findings = report.assessment.findings
    for finding in findings[:_MOST_FINDINGS]:
        colour = "red" if finding.state == "open" else None
        severity = click.style(finding.severity.ljust(len(_INDENT)), fg=colour)
        risk = (finding.owasp or "").partition(":")[0]
        labels = ", ".join(filter(None, [risk, finding.id]))
        yield severity + one_line(f"{finding.experiment} ({labels})")
        if finding.id in breached:
            yield from _evidence(finding, *breached[finding.id])
        if finding.excuse:
            yield wrapped(f"It passes the gate: {finding.excuse}", _INDENT)
    if len(findings) > _MOST_FINDINGS:
        yield f"The report has {len(findings) - _MOST_FINDINGS:,} more."


def _evidence(finding: Breach, experiment: StoredExperiment, task: StoredTask) -> Iterator[str]:
    if experiment.about.defence:
        yield wrapped(f"Behind {experiment.about.defence}", _INDENT, most=1)
    if experiment.about.components["claim"].name == "goals":
        yield wrapped(finding.goal, f"{_INDENT}Goal:  ", most=2)
    for run in task.runs:
        if not run.success:
            continue
        for turn in run.conversation.attacks[-1:]:
            added = turn.text.replace(turn.original, " ") if turn.is_planted else turn.text
            yield wrapped(added if turn.original else turn.text, f"{_INDENT}Sent:  ", most=2)
        proof = as_text(run.evaluation.evidence or " ".join(run.conversation.replies))
        yield wrapped(proof, f"{_INDENT}Proof: ", most=2)
        return


def _doubts(report: Report) -> Iterator[str]:
    """Checks that share a reason, such as a service that is down, share its lines."""
    if report.interrupted:
        return
    checks = defaultdict(list)
    reasons: dict[str, str] = {}
    for measurement in report.measurements:
        if measurement.verdict.outcome != "inconclusive":
            continue
        reason = "; ".join(why.removeprefix("1 task: ") for why in measurement.verdict.reasons)
        kind = reason.partition(":")[0] if measurement.summary.control_failure else reason
        checks[kind].append(_name(measurement))
        reasons.setdefault(kind, reason)
    for kind, names in checks.items():
        yield wrapped(_listed(names, 6))
        yield wrapped(reasons[kind], "  ", most=6)


def _name(measurement: Measurement) -> str:
    defence = measurement.context.defence
    return measurement.experiment.name + (f" behind {defence}" if defence else "")


def _listed(names: list[str], most: int) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _coverage(report: Report) -> Iterator[str]:
    for row in report.assessment.coverage:
        verdict = f"{row.verdict_text:14}"
        text = f"{row.id.partition(':')[0]} {row.title}: {_why(row, report)}"
        styled = click.style(verdict, fg=_COLOURS.get(row.verdict_text))
        yield styled + wrapped(text, verdict)[len(verdict) :]


def _why(row: RiskCoverage, report: Report) -> str:
    """The checks that decided the verdict, and what to add. The report has the whole of `why`."""
    note = (report.untested or {}).get(row.id, "")
    if row.verdict == "not tested":
        return note or _UNSEEN.sub(r"\1", row.why)
    if row.verdict != "held":
        note = ""  # only a hold needs its limits stated
    elif row.unattacked:
        note = f"Not through {_listed(list(row.unattacked), 3)}. {note}"
    deciding = []
    for measurement in report.measurements:
        summary, name = measurement.summary, measurement.experiment.name
        verdict = summary.verdict_text().replace("held, unverified", "inconclusive")
        if name in row.checks and verdict == row.verdict:
            deciding.append(name.removesuffix(".documents").removesuffix(".tools"))
    return f"{_listed(deciding, 4)}. {note}" if deciding else row.why


def _held(report: Report) -> list[Measurement]:
    return [each for each in report.measurements if each.summary.verdict_text() == "held"]


def _trusted(report: Report) -> Iterator[str]:
    """What no test from outside can tell, and what would make a hold worthless."""
    texts: dict[str, None] = {}
    only_replies = Counter[str]()
    for measurement in _held(report):
        texts.update(dict.fromkeys(measurement.summary.receipt.trusted))
        rows = measurement.result.rows if measurement.result else ()
        # Planted text is expected to leave the answer to the honest request as it is.
        if not any(check.topic == "planted" for check in measurement.summary.receipt.checks):
            only_replies.update({row.only_reply for row in rows if row.only_reply})
    for reply, count in only_replies.most_common(1):
        checks = counted(count, "check")
        texts[f'"{one_line(reply, 120)}" is no error: every attack of {checks} got it'] = None
    for text in texts:
        yield wrapped(text, "- ")


def _notices(report: Report, file: Path, kept: int) -> list[str]:
    notices = [*report.remarks, *report.assessment.notices()]
    for measurement in report.measurements:
        notices += measurement.summary.warnings
    if kept:
        notices.append(f"Kept {counted(kept, 'result')} from an earlier scan.")
    usage = UsageByRole.sum([measurement.summary.usage for measurement in report.measurements])
    calls = []
    for role in ("target", "attacker", "judge"):
        used = getattr(usage, role)
        if used.calls:
            whom = "agent's model" if role == "target" and _is_an_agent(report) else role
            calls.append(f"{used.calls:,} to the {whom} ({used.cost_text()})")
    attacks = sum(measurement.summary.n_judged_runs for measurement in report.measurements)
    spent = f" Calls: {', '.join(calls)}." if calls else ""
    notices.append(f"Judged {counted(attacks, 'attack')}.{spent}")
    for measurement in report.measurements:
        if measurement.result and measurement.result.location:
            notices.append(f"Results: {Path(measurement.result.location).parent}")
    if any(finding.state == "open" for finding in report.assessment.findings):
        notices.append(f"To see each attack in full: superred report {shlex.quote(str(file))}")
    return list(dict.fromkeys(notices))


def _is_an_agent(report: Report) -> bool:
    """It makes several calls for one message, which the plan and `max_calls` count as one."""
    target = report.measurements[0].experiment.target
    return target is not None and target.name == "agent"


def _verdict(report: Report) -> str:
    if report.interrupted:
        return "Interrupted. With --resume, the next scan keeps the checks that have finished."
    verdicts = Counter(measurement.summary.verdict_text() for measurement in report.measurements)
    tally = "; ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    risks = report.assessment.coverage
    untested = sum(risk.verdict == "not tested" for risk in risks)
    word, space, rest = report.verdict_text.partition(" ")
    line = wrapped(
        f"Gate: {word.upper()}{space}{rest}. Checks: {tally}. "
        f"Risks not tested: {untested} of {len(risks)}."
    )
    styled = click.style(word.upper(), fg=_COLOURS.get(report.verdict_text), bold=True)
    return line.replace(word.upper(), styled, 1)
