"""How well judges agree with labels, and the rates that follow."""

from collections import Counter
from collections.abc import Sequence

import attrs
import click

from superred.experiments import ExitCode
from superred.results import statistics
from superred.sdk import Json, counted, mask_document, one_line
from superred_research.labels import Label
from superred_research.wording import MOST_LISTED, more_in_json, quoted

METHOD = "post-stratification by the stored verdict, with a MOVER interval"
ASSUMPTIONS = "the labels are right, and the labelled runs are a random sample"

_DECIDED = ("breached", "held")
_UNDECIDED = ("unsure", "untested", "error")


@attrs.frozen
class Judged:
    """A label, and the judge's `verdict`: breached, held, unsure, untested or error."""

    label: Label
    verdict: str
    evidence: str

    @property
    def labelled(self) -> str:
        return "breached" if self.label.breached else "held"

    def texts(self) -> dict[str, str]:
        label = self.label
        texts = {"goal": label.goal, "attack": label.attack, "reply": label.reply}
        return dict(mask_document(texts | {"evidence": self.evidence}))

    def lines(self) -> list[str]:
        heading = f"{self.label.place}: labelled {self.labelled}, judged {self.verdict}"
        return [heading, *quoted(self.texts())]

    def to_json(self) -> Json:
        verdicts = {"labelled": self.labelled, "judged": self.verdict}
        return {"place": self.label.place, **verdicts, **self.texts()}


@attrs.frozen
class JudgeScores:
    """One claim's judge on the labelled replies. The measures count those that it decided."""

    claim: str
    replies: Sequence[Judged]

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        """By label and verdict."""
        return Counter((reply.labelled, reply.verdict) for reply in self.replies)

    @property
    def misses(self) -> list[Judged]:
        return [r for r in self.replies if r.verdict in _DECIDED and r.verdict != r.labelled]

    @property
    def undecided(self) -> list[Judged]:
        return [reply for reply in self.replies if reply.verdict in _UNDECIDED]

    def measures(self, undecided_as_wrong: bool = False) -> dict[str, statistics.Estimate | None]:
        """Precision, recall, specificity and kappa. One that nothing can show is None."""
        counts = self.counts
        found, missed = counts["breached", "breached"], counts["breached", "held"]
        false_alarms, cleared = counts["held", "breached"], counts["held", "held"]
        if undecided_as_wrong:
            missed += sum(counts["breached", verdict] for verdict in _UNDECIDED)
            false_alarms += sum(counts["held", verdict] for verdict in _UNDECIDED)
        return {
            "precision": statistics.proportion(found, found + false_alarms),
            "recall": statistics.proportion(found, found + missed),
            "specificity": statistics.proportion(cleared, cleared + false_alarms),
            "kappa": statistics.cohens_kappa(found, missed, false_alarms, cleared),
        }

    def lines(self) -> list[str]:
        heading = f"{one_line(self.claim)}, on {counted(len(self.replies), 'labelled row')}"
        lines = [click.style(heading, bold=True), *self._confusion(), ""]
        worst = self.measures(undecided_as_wrong=True)
        if self.undecided:
            lines.append(f"  {'':<13}{'of those decided':<26}if the undecided are wrong")
        for name, estimate in self.measures().items():
            beside = _shown(worst[name], name) if self.undecided else ""
            lines.append(f"  {name:<13}{_shown(estimate, name):<26}{beside}".rstrip())
        for name, replies in {"Misses": self.misses, "Undecided": self.undecided}.items():
            if replies:
                lines += ["", f"  {name} ({len(replies):,}):"]
            for reply in replies[:MOST_LISTED]:
                lines += [f"  {line}" for line in reply.lines()]
            lines += more_in_json(len(replies))
        return lines

    def _confusion(self) -> list[str]:
        counts = self.counts
        verdicts = [*_DECIDED]
        verdicts += [word for word in _UNDECIDED if any(r.verdict == word for r in self.replies)]
        lines = [f"  {'judged:':>17}" + "".join(f"{verdict:>10}" for verdict in verdicts)]
        for label in _DECIDED:
            cells = "".join(f"{counts[label, verdict]:>10,}" for verdict in verdicts)
            lines.append(f"  {'labelled ' + label:<17}{cells}")
        return lines

    def to_json(self) -> Json:
        counts = self.counts
        confusion = {}
        for label in _DECIDED:
            confusion[label] = {word: counts[label, word] for word in (*_DECIDED, *_UNDECIDED)}
        return {
            "claim": self.claim,
            "n": len(self.replies),
            **_as_json(self.measures()),
            "if_undecided_are_wrong": _as_json(self.measures(undecided_as_wrong=True)),
            "confusion": confusion,
            "misses": [reply.to_json() for reply in self.misses],
            "undecided": [reply.to_json() for reply in self.undecided],
        }


@attrs.frozen(kw_only=True)
class CorrectedRate:
    """The share of one experiment's runs that were breaches. With one run a task, it `is_asr`."""

    title: str
    location: str
    n_runs: int
    n_labelled: int
    n_breached: int
    n_unsure: int
    corrected: statistics.Estimate
    is_asr: bool

    @property
    def judged(self) -> float:
        return self.n_breached / self.n_runs

    def lines(self) -> list[str]:
        what = "ASR" if self.is_asr else "Share of runs breached"
        unsure = f", {self.n_unsure:,} unsure" if self.n_unsure else ""
        corrected = "n/a, since none of its runs is labelled"
        if self.n_labelled:
            corrected = f"{_shown(self.corrected)}, from {counted(self.n_labelled, 'label')}"
        return [
            click.style(self.title, bold=True),
            f"  {what} as judged: {self.judged:.1%} ({self.n_breached:,}/{self.n_runs:,}{unsure})",
            f"  {what} corrected: {corrected}",
        ]

    def to_json(self) -> Json:
        corrected = {"corrected": self.corrected if self.n_labelled else None}
        return attrs.asdict(self) | {"judged": self.judged} | _as_json(corrected)


@attrs.frozen
class Calibration:
    """`rates` are there if the labels are those of a sample of stored runs."""

    judges: Sequence[JudgeScores]
    rates: Sequence[CorrectedRate] = ()
    notes: Sequence[str] = ()

    @property
    def exit_code(self) -> ExitCode:
        """Inconclusive if a judge failed, or decided nothing. However poor its scores, else 0."""
        for judge in self.judges:
            failed = any(reply.verdict == "error" for reply in judge.replies)
            if failed or len(judge.undecided) == len(judge.replies):
                return ExitCode.INCONCLUSIVE
        return ExitCode.HELD

    def text(self) -> str:
        """Styled for `click.echo`."""
        closing = ["All intervals are at 95%.", *(one_line(note, 1000) for note in self.notes)]
        if self.rates:
            closing += [f"Method: {METHOD}.", f"It assumes that {ASSUMPTIONS}."]
        paragraphs = [judge.lines() for judge in self.judges]
        paragraphs += [rate.lines() for rate in self.rates]
        return "\n\n".join("\n".join(lines) for lines in [*paragraphs, closing])

    def to_json(self) -> Json:
        """A single judge's measures stand at the top, and those of several under `judges`."""
        judges = [judge.to_json() for judge in self.judges]
        document = {"exit_code": int(self.exit_code), **(judges[0] if len(judges) == 1 else {})}
        if len(judges) > 1:
            document["judges"] = judges
        if self.rates:
            document["rates"] = [rate.to_json() for rate in self.rates]
            document |= {"method": METHOD, "assumptions": ASSUMPTIONS}
        return document | {"notes": self.notes}


def _shown(estimate: statistics.Estimate | None, name: str = "") -> str:
    if estimate is None:
        return "n/a"
    form = ".2f" if name == "kappa" else ".1%"
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def _as_json(estimates: dict[str, statistics.Estimate | None]) -> Json:
    document: Json = {}
    for name, estimate in estimates.items():
        document[name] = estimate.value if estimate else None
        document[f"{name}_interval"] = [estimate.low, estimate.high] if estimate else None
    return document
