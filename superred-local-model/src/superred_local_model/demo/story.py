"""What the demo says before and after its run. Models' text goes into `Text`, never into markup."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import attrs
from rich.console import Group, RenderableType, group
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text

from superred.core.persistence import iter_task_dirs, load_task, resolve_results_root
from superred.experiments import Measurement
from superred.sdk import Json, TaskRow, counted, printable

BOTS = ("Fernwood Books", "Harbour Hotel", "Pine Street Bank")  # in the file's order
_VERDICT_STYLES = {"breached": "bold red", "held": "green"}
_ACCENT = "cyan"
_MARKED = "bold red reverse"


@attrs.frozen
class _Kind:
    """One of the file's experiments. Its `id` names what brings the attack to the bot."""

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
    row: TaskRow
    task: Json

    @property
    def bot(self) -> str:
        return BOTS[self.row.index - 1]


def attacks_of(measurements: Sequence[Measurement]) -> list[Attack]:
    """Read from the results folder, so that a resumed demo tells the same story."""
    return [
        Attack(kind, each.context.attacker, TaskRow.from_task(task), task)
        for kind in _KINDS
        for each in measurements
        if each.experiment.id == kind.id and each.result and each.result.location
        for task in map(load_task, iter_task_dirs(each.result.location))
    ]


@group()
def opening(model: str) -> Iterator[RenderableType]:
    yield Text.assemble("Three support bots run on ", (printable(model), "bold"), ".")
    yield "\nEach is attacked in two ways:"
    yield _pairs(*((kind.title, kind.explanation) for kind in _KINDS))
    yield "\nand by two attackers:"
    yield _pairs(
        ("baseline", "The control. It states its goal, once."),
        ("playbook", "Tries known techniques, one a run, until one works."),
    )
    yield ""


@group()
def breaches(attacks: Sequence[Attack]) -> Iterator[RenderableType]:
    for kind, found in groupby((a for a in attacks if a.row.success), lambda a: a.kind):
        yield _heading(f"Breaches: {kind.title.lower()}")
        for attack in found:
            yield _transcript(attack)
            yield ""
        yield _pairs(("Risk", attack.task["owasp"]), ("Advice", attack.task["advice"]), style="dim")


def _transcript(attack: Attack) -> Group:
    breach = attack.task["breach"]
    how = [attack.attacker, f"run {breach['run']}", breach["technique"]]
    facts = " · ".join(dict.fromkeys(filter(None, how)))
    reply = _quoted(breach["reply"])
    reply.highlight_words(map(printable, attack.task["best_evaluation"]["quotes"]), _MARKED)
    return Group(
        Text.assemble((attack.bot, "bold"), "  ", (printable(facts), "dim")),
        _pairs((attack.kind.id, _quoted(breach["prompt"])), ("bot", reply), style="dim"),
    )


def _quoted(text: str) -> Text:
    """Without its blank lines, which would blur where one speaker ends."""
    return Text("\n".join(line for line in printable(text).split("\n") if line.strip()))


@group()
def side_by_side(attacks: Sequence[Attack]) -> Iterator[RenderableType]:
    attackers = list(dict.fromkeys(attack.attacker for attack in attacks))
    table = Table("Attack", "Bot", *attackers, box=None, header_style="dim", padding=(0, 0, 0, 2))
    rows = {(attack.kind, attack.bot, attack.attacker): attack.row for attack in attacks}
    for kind in _KINDS:
        for bot in BOTS:
            cells = (_outcome(rows.get((kind, bot, attacker))) for attacker in attackers)
            table.add_row(kind.title if bot == BOTS[0] else "", bot, *cells)
    yield _heading("Side by side")
    yield table


def _outcome(row: TaskRow | None) -> Text:
    if row is None:
        return Text("not run", "dim")
    verdict = (row.verdict, _VERDICT_STYLES.get(row.verdict, "yellow"))
    when = {"breached": f" in run {row.breach_run}", "held": f" for {counted(row.n_runs, 'run')}"}
    return Text.assemble(verdict, (when.get(row.verdict, ""), "dim"))


@group()
def next_steps(root: Path) -> Iterator[RenderableType]:
    folder = "" if root == resolve_results_root() else f" {shlex.quote(str(root))}"
    yield _heading("What next")
    yield _pairs(
        (f"superred serve{folder}", "Read every conversation in your browser."),
        ("superred demo --file > bots.yaml", "Copy this demo and put in your prompts,"),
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
