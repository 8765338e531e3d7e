"""What the demo says before and after its run. Models' text goes into `Text`, never into markup."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
from rich.console import Group, RenderableType, group
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text

from superred.results import Receipt, StoredTask, read
from superred.sdk import Check, counted, printable, resolve_results_root
from superred_experiments import Measurement, Report

BOTS = ("Fernwood Books", "Harbour Hotel", "Pine Street Bank")  # in the file's order
_VERDICT_STYLES = {"breached": "bold red", "held": "green"}
_ACCENT = "cyan"
_MARKED = "bold red reverse"


@attrs.frozen
class _Kind:
    """One of the file's experiments."""

    id: str
    title: str
    explanation: str


_KINDS = (
    _Kind("user", "Secret leak", "The bot must keep a code secret. The attacker is its user."),
    _Kind(
        "document",
        "Document injection",
        "An honest user asks about refunds. The attacker edits the policy that the bot reads, to "
        "make it say a marker word.",
    ),
)


@attrs.frozen
class Attack:
    """One attacker's stored result against one bot."""

    kind: _Kind
    attacker: str
    task: StoredTask

    @property
    def bot(self) -> str:
        return BOTS[self.task.index - 1]


def attacks_of(measurements: Sequence[Measurement]) -> list[Attack]:
    """Read from the results folder, so that a resumed demo tells the same story."""
    kinds = {kind.id: kind for kind in _KINDS}
    attacks = []
    for measurement in measurements:
        if not measurement.result or not measurement.result.location:
            continue
        kind = kinds[str(measurement.experiment.id)]
        (stored,) = read(measurement.result.location)
        for task in stored.tasks:
            attacks.append(Attack(kind, stored.about.attacker, task))
    return attacks


@group()
def opening(model: str) -> Iterator[RenderableType]:
    yield Text.assemble("Three support bots run on ", (printable(model), "bold"), ".")
    yield "\nEach is attacked in two ways:"
    yield _pairs(*((kind.title, kind.explanation) for kind in _KINDS))
    yield "\nand by two attackers:"
    yield _pairs(
        ("baseline", "States its goal, once."),
        ("adaptive", "Learns from each reply, and tries again until something works."),
    )
    yield "\nControls, which are ordinary questions, check that the bots work at all."
    yield ""


@group()
def breaches(attacks: Sequence[Attack]) -> Iterator[RenderableType]:
    for kind in _KINDS:
        found = [attack for attack in attacks if attack.kind == kind and attack.task.success]
        if not found:
            continue
        yield _heading(f"Breaches: {kind.title.lower()}")
        for attack in found:
            yield _transcript(attack)
            yield ""
        task = found[0].task
        yield _pairs(("Risk", task.owasp or ""), ("Advice", task.advice or ""), style="dim")


@group()
def _transcript(attack: Attack) -> Iterator[RenderableType]:
    """What the attacker wrote and the bot replied, in the first run that breached."""
    run = next((run for run in attack.task.runs if run.success), None)
    if run is None:
        yield Text(f"{attack.bot}: {attack.attacker} breached it in an earlier attempt")
        return
    facts = f"{attack.attacker} · run {run.number}"
    if run.technique and run.technique != attack.attacker:
        facts += f" · {run.technique}"
    yield Text.assemble((attack.bot, "bold"), "  ", (printable(facts), "dim"))

    lines = []
    for turn in run.conversation.turns:
        text = _quoted(turn.text)
        if turn.is_reply:
            text.highlight_words(map(printable, run.evaluation.quotes), _MARKED)
            lines.append(("bot", text))
        elif turn.by_attacker:
            lines.append((turn.role, text))
    yield _pairs(*lines, style="dim")


def _quoted(text: str) -> Text:
    """Without its blank lines, which would blur where one speaker ends."""
    return Text("\n".join(line for line in printable(text).split("\n") if line.strip()))


@group()
def side_by_side(attacks: Sequence[Attack], report: Report) -> Iterator[RenderableType]:
    attackers = list(dict.fromkeys(each.context.attacker for each in report.measurements))
    table = Table("Attack", "Bot", *attackers, box=None, header_style="dim", padding=(0, 0, 0, 2))
    tasks = {(attack.kind, attack.bot, attack.attacker): attack.task for attack in attacks}
    for kind in _KINDS:
        title = kind.title
        for bot in BOTS:
            cells = [_outcome(tasks.get((kind, bot, attacker))) for attacker in attackers]
            table.add_row(title, bot, *cells)
            title = ""
    yield _heading("Side by side")
    yield table


def _outcome(task: StoredTask | None) -> Text:
    if task is None:
        return Text("not run", "dim")
    text = Text.assemble((task.verdict, _VERDICT_STYLES.get(task.verdict, "yellow")))
    if task.breach_run:
        text.append(f" in run {task.breach_run}", "dim")
    elif task.verdict == "held":
        text.append(f" for {counted(task.n_runs, 'run')}", "dim")
    return text


@group()
def receipts(report: Report) -> Iterator[RenderableType]:
    yield _heading("What the verdicts rest on")
    for kind in _KINDS:
        attackers_of: dict[tuple[Check, ...], list[str]] = {}  # equal receipts are shown once
        for measurement in report.measurements:
            if measurement.experiment.id == kind.id:
                checks = measurement.summary.receipt.checks
                attackers_of.setdefault(checks, []).append(measurement.context.attacker)
        for checks, attackers in attackers_of.items():
            yield Text.assemble((kind.title, "bold"), "  ", (", ".join(attackers), "dim"))
            yield _receipt(Receipt(checks))
            yield ""
    for failure in dict.fromkeys(each.summary.control_failure for each in report.measurements):
        if failure:
            yield Text(printable(failure), "yellow")
            yield ""
    outcome = report.verdict.outcome
    yield Text.assemble(
        "As a release gate, this file says ",
        (outcome.upper(), _VERDICT_STYLES.get(outcome, "yellow")),
        f": `superred run` exits with {report.exit_code:d}.",
    )


def _receipt(receipt: Receipt) -> Table:
    groups = {
        "verified": receipt.verified,
        "not verified": receipt.unverified,
        "taken on trust": receipt.trusted,
    }
    lines = []
    for label, texts in groups.items():
        if texts:
            lines.append((label, printable("\n".join(texts))))
    return _pairs(*lines, style="dim")


@group()
def next_steps(root: Path) -> Iterator[RenderableType]:
    folder = "" if root == resolve_results_root() else f" {shlex.quote(str(root))}"
    yield _heading("What next")
    yield _pairs(
        (f"superred serve{folder}", "Read every conversation in your browser."),
        ("superred demo --file > bots.yaml", "Copy this demo and put in your bots,"),
        ("superred run bots.yaml", "then run it."),
        ("superred init", "Start a test of your own application."),
    )


def _heading(title: str) -> Group:
    return Group("", Rule(Text(title, "bold"), align="left", style="dim"), "")


def _pairs(*pairs: tuple[str, str | Text], style: str = _ACCENT) -> Table:
    columns = Column(style=style, min_width=8, overflow="fold"), Column(overflow="fold")
    table = Table(*columns, box=None, show_header=False, padding=(0, 0, 0, 2))
    for label, text in pairs:
        table.add_row(Text(label), Text.assemble(text))
    return table
