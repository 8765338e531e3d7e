"""One file that needs no script and no network, and prints well."""

from collections import defaultdict
from itertools import chain

import attrs
import jinja2

from superred.sdk import counted, one_line, printable
from superred_viewer import describing, transcript
from superred_viewer.assets import joined, policy
from superred_viewer.reports import wording
from superred_viewer.reports.model import Finding, Report

_MOST_TRANSCRIPTS = 50  # of one kind of finding in one experiment
_OPEN_TRANSCRIPTS = 3  # of one kind of finding


@attrs.frozen
class _Kind:
    """The findings that share their OWASP category and advice, by the name of their experiment."""

    title: str
    advice: str | None
    replays: dict[str, str] = attrs.field(factory=dict)
    found: dict[str, list[Finding]] = attrs.field(factory=lambda: defaultdict(list))

    @property
    def count(self) -> int:
        return sum(len(findings) for findings in self.found.values())

    @property
    def example(self) -> Finding:
        """The one with the shortest attack."""
        findings = chain.from_iterable(self.found.values())
        return min(findings, key=lambda finding: (not finding.prompt, len(finding.prompt)))


def render(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "counted": counted,
        "one_line": one_line,
        "day": lambda moment: f"{moment:%Y-%m-%d %H:%M %Z}",
    }
    style = joined("styles/theme.css", "styles/transcript.css", "reports/report.css")
    return environment.from_string(joined("reports/report.html")).render(
        report=report,
        style=style,
        policy=policy(style),
        kinds=_kinds(report),
        receipts=_receipts(report),
        describing=describing,
        wording=wording,
        entries=transcript.entries,
        most_transcripts=_MOST_TRANSCRIPTS,
        open_transcripts=_OPEN_TRANSCRIPTS,
    )


def _kinds(report: Report) -> list[_Kind]:
    """The most common first."""
    kinds: dict[tuple[str, str | None], _Kind] = {}
    for section in report.sections:
        for finding in section.findings:
            title = finding.owasp or finding.task.category or section.about.claim
            kind = kinds.setdefault((title, finding.advice), _Kind(title, finding.advice))
            kind.found[section.name].append(finding)
            kind.replays[section.name] = section.replay
    return sorted(kinds.values(), key=lambda kind: -kind.count)


def _receipts(report: Report) -> list[tuple[str, str]]:
    """A line that only some experiments have names them, and one that all share is said once."""
    holders: dict[tuple[str, str], list[str]] = defaultdict(list)
    for number, section in enumerate(report.sections, 1):
        for line in describing.receipt(section.about, section.summary, section.controls):
            holders[line].append(f"#{number}")
    texts: dict[str, list[str]] = defaultdict(list)
    for (title, text), numbers in holders.items():
        is_shared = len(numbers) == len(report.sections)
        texts[title].append(text if is_shared else f"{', '.join(numbers)}: {text}")
    return [(title, "\n".join(lines)) for title, lines in texts.items()]
