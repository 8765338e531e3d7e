"""One file that needs no script and no network, and prints well."""

from collections import defaultdict

import jinja2

from superred.sdk import Json, counted, digest, one_line, printable, task_label
from superred_viewer import answers, breaches, describing, transcript
from superred_viewer.assets import joined, policy
from superred_viewer.changes import joint_changes
from superred_viewer.reports import wording
from superred_viewer.reports.model import Finding, Report, Section

_STYLES = ("styles/theme.css", "styles/answers.css", "styles/transcript.css", "reports/report.css")
_TEMPLATES = ("reports/macros.html", "reports/first_page.html", "reports/report.html")
_KINDS_ON_PAGE_ONE = 8
_USUAL_EXTRAS = 4  # a gate, and three lines of the receipt
_MOST_TRANSCRIPTS = 50  # of one kind of finding in one experiment
_OPEN_TRANSCRIPTS = 3  # of one kind of finding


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
        "task_label": task_label,
        "day": lambda moment: f"{moment:%Y-%m-%d %H:%M %Z}",
        "application": describing.application,
        "by_section": _by_section,
    }
    style, kinds = joined(*_STYLES), report.ranked_findings()
    tally, joint_receipt = breaches.tally(kinds), answers.joint_receipt(report.sections)
    page = environment.from_string(joined(*_TEMPLATES)).render(
        report=report,
        style=style,
        policy=policy(style),
        kinds=list(kinds.items()),
        tally=tally,
        next_step=answers.next_step(report.sections, tally, report.file),
        joint_receipt=joint_receipt,
        changes=joint_changes([section.changes for section in report.sections]),
        setups=_setups(report),
        receipts=_receipts(report),
        describing=describing,
        wording=wording,
        entries=transcript.entries,
        kinds_on_page_one=_room_for_kinds(report, len(joint_receipt)),
        most_transcripts=_MOST_TRANSCRIPTS,
        open_transcripts=_OPEN_TRANSCRIPTS,
    )
    return page.lstrip()


def _room_for_kinds(report: Report, n_receipt_lines: int) -> int:
    """On the first page, each notice or line beyond the usual takes the room of one kind."""
    n_extras = min(len(report.gates), 2) + bool(wording.caveats(report)) + n_receipt_lines
    return _KINDS_ON_PAGE_ONE - max(n_extras - _USUAL_EXTRAS, 0)


def _setups(report: Report) -> list[Json]:
    """A component that an earlier experiment has too gets that one's number as `same_as`."""
    setups, first_with = [], dict[str, int]()
    for number, section in enumerate(report.sections, 1):
        setup = describing.setup(section.about, section.summary)
        for component in setup["components"]:
            first = first_with.setdefault(digest(component), number)
            component["same_as"] = first if first != number else None
        setups.append(setup)
    return setups


def _by_section(findings: list[tuple[Section, Finding]]) -> list[tuple[Section, list[Finding]]]:
    groups: dict[str, tuple[Section, list[Finding]]] = {}
    for section, finding in findings:
        groups.setdefault(section.folder, (section, []))[1].append(finding)
    return list(groups.values())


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
