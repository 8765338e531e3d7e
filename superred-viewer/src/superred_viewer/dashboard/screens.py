"""The two pictures: the live one, which fits the terminal, and the summary that stays."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest

from rich.cells import cell_len
from rich.text import Text

from superred.sdk import TaskRow, Usage, counted, one_line, task_label
from superred_viewer.dashboard import notes, parts
from superred_viewer.dashboard.names import SEPARATOR, name, shortened
from superred_viewer.dashboard.state import (
    LATEST_BREACHES,
    Experiment,
    RunningTask,
    seconds_left,
    seconds_spent,
)
from superred_viewer.dashboard.table import stage, table

_WIDEST = 140
_MOST_RUNNING = 6
_MOST_CAUSES = 3
_BREACHES_IN_SUMMARY = 3
_LINES_PER_BREACH = 3
_URGENCY = ["running", "breached", "stopped", "inconclusive"]


class Screen:
    def __init__(self, experiments: Sequence[Experiment], width: int) -> None:
        self._experiments = experiments
        self._names = name(experiments)
        self._width = min(width, _WIDEST)

    def live(self, height: int, footer: str = "") -> list[Text]:
        """At most `height` lines. The details get what the table leaves, and at least a few."""
        top = [*self._header(), Text()]
        bottom = [*self._errors(1), Text(), Text(footer or "Ctrl-C stops.", "dim")]
        room = height - len(top) - len(bottom)
        spare = max(room - len(self._experiments) - 1, room // 2 + 1 if room > 12 else 0)
        breaches = self._breaches((spare * 2 // 3 - 2) // _LINES_PER_BREACH)
        running = self._running(min(spare - len(breaches) - 2, _MOST_RUNNING))
        rows = self._most_urgent(max(room - len(running) - len(breaches) - 1, 2))
        return [*top, *rows, *running, *breaches, *bottom][:height]

    def summary(self) -> list[Text]:
        closing = self._experiments[0].closing
        remarks = notes.closing_notes(self._experiments, self._names.of)
        return [
            *self._header(),
            *(self._whole_table() if closing.table else []),
            *self._breaches(_BREACHES_IN_SUMMARY if closing.breaches else 0),
            *self._errors(_MOST_CAUSES),
            *([Text(), *remarks] if remarks else []),
        ]

    def _whole_table(self) -> list[Text]:
        started = [each for each in self._experiments if each.started_at is not None]
        lines = [Text(), *table(started, self._names.of, self._width, fold=True)]
        if unstarted := len(self._experiments) - len(started):
            lines.append(Text(f"and {unstarted} more: not started", "dim"))
        return lines

    def _short_name(self, experiment: Experiment) -> str:
        return shortened(self._names.of[experiment], self._width * 3 // 8)

    def _header(self) -> list[Text]:
        experiments = self._experiments
        counts = parts.tally(each.summary for each in experiments)
        done = sum(each.n_done for each in experiments)
        planned = sum(each.n_planned for each in experiments)
        title = Text.assemble(("superred", f"bold {parts.ACCENT}"), "  ", self._names.title)
        timing, left = parts.clock(seconds_spent(experiments)), seconds_left(experiments)
        if all(each.over for each in experiments):
            timing = f"took {timing}"
        elif left:
            timing += f"{SEPARATOR}about {parts.clock(left)} left"
        unit = "repeat" if any(each.context.repeats > 1 for each in experiments) else "task"
        progress = f"  {done:,}/{counted(planned, unit)}"
        outcomes = Text("  ").join(
            Text(f"{counts[word]:,} {word}", f"bold {style}" if counts[word] else "dim")
            for word, style in parts.STYLES.items()
            if counts[word] or word != "inconclusive"
        )
        spend = sum((each.spend for each in experiments), Usage())
        cost = Text(spend.cost_text())
        calls = Text(counted(spend.calls, "model call") + SEPARATOR, "dim")
        if spend.calls and len(outcomes) + len(calls) + len(cost) + 2 <= self._width:
            cost = Text.assemble(calls, cost)
        return [
            parts.spread(title, Text(timing), self._width),
            Text.assemble(parts.bar(counts, planned, self._width - len(progress)), progress),
            parts.spread(outcomes, cost, self._width),
        ]

    def _most_urgent(self, rows: int) -> list[Text]:
        """The table in `rows` lines under its heading. The last counts what does not fit."""
        everyone, names = self._experiments, self._names.of
        if len(everyone) <= rows:
            return table(everyone, names, self._width, fold=False)
        stages = {each: stage(each) for each in everyone}
        ranked = sorted(everyone, key=lambda each: [*_URGENCY, stages[each]].index(stages[each]))
        hidden = ranked[rows - 1 :]
        tally = Counter(stages[each] for each in hidden).most_common()
        more = f"and {len(hidden)} more: {', '.join(f'{n} {word}' for word, n in tally)}"
        shown = [each for each in everyone if each not in hidden]
        return [*table(shown, names, self._width, fold=False), Text(more, "dim")]

    def _running(self, most: int) -> list[Text]:
        by_experiment = [
            [(each, *entry) for entry in each.running.copy().items()]
            for each in self._experiments
            if each.active
        ]
        tasks = list(filter(None, chain.from_iterable(zip_longest(*by_experiment))))  # in turns
        if not tasks or most < 1:
            return []
        names = [self._short_name(e) for e, *_ in tasks[:most]]
        name_width = max(map(cell_len, names))
        lines = [Text(), _heading("Running", min(most, len(tasks)), len(tasks))]
        for label, (each, index, task) in zip(names, tasks, strict=False):
            who = parts.fitted(Text(label, "dim"), name_width)
            left = Text.assemble(parts.spinner(), " ", who, _task(index, task.goal))
            right = _attempt(task, each.context.max_runs_per_task)
            lines.append(parts.spread(left, right, self._width))
        return lines

    def _breaches(self, most: int) -> list[Text]:
        found = [(breach, each) for each in self._experiments for breach in each.breaches.copy()]
        found.sort(key=lambda pair: pair[0].at, reverse=True)
        found = found[: max(min(most, LATEST_BREACHES), 0)]
        if not found:
            return []
        total = sum(each.summary.n_breached for each in self._experiments)
        lines = [Text(), _heading("Latest breaches", len(found), total)]
        mark = ("●", parts.STYLES["breached"])
        for breach, each in found:
            event, who = breach.event, self._short_name(each)
            left = Text.assemble(mark, " ", (who, "bold"), _task(event.task_index, event.goal))
            right = _how(event.row, each.context.attacker)
            lines.append(parts.spread(left, right, self._width))
            for label, text in (("prompt", event.prompt), ("reply", event.reply)):
                if text:
                    line = Text.assemble((f"  {label:8}", "dim"), one_line(text))
                    lines.append(parts.fitted(line, self._width))
        return lines

    def _errors(self, most: int) -> list[Text]:
        causes = sum((Counter(dict(each.causes)) for each in self._experiments), Counter[str]())
        lines = [
            Text.assemble((f"Error in {counted(n, 'task')}: ", parts.STYLES["error"]), cause)
            for cause, n in causes.most_common(most)
        ]
        if most > 1 and len(causes) > most:
            lines.append(Text(f"and {counted(len(causes) - most, 'other cause')}", "dim"))
        return [Text(), *lines] if lines else []


def _heading(title: str, shown: int, total: int) -> Text:
    heading = Text.assemble((title, "bold"))
    if shown < total:
        heading.append(f"  {shown} of {total:,}", "dim")
    return heading


def _how(row: TaskRow | None, attacker: str) -> Text:
    facts = []
    if row and row.technique and row.technique != attacker:
        facts.append(one_line(row.technique, 24))
    if row and row.breach_run:
        facts.append(f"run {row.breach_run}")
    return Text(SEPARATOR.join(facts), "dim")


def _task(index: int, goal: str) -> Text:
    return Text.assemble((f"  #{task_label(index)} ", "dim"), one_line(goal))


def _attempt(task: RunningTask, max_runs: int) -> Text:
    number = min(task.last_run.run_number + 1, max_runs) if task.last_run else 1
    return Text.assemble(
        ("breached  " if task.breached else "", parts.STYLES["breached"]),
        (f"run {number}/{max_runs}  {parts.clock(task.age)}", "dim"),
    )
