"""What some experiments show about each OWASP risk, and what they leave untested."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import attrs

from superred.contracts.serialize import Json
from superred.results.controls import ControlLog
from superred.results.live import Status, ThreatModelResult
from superred.results.ranking import Ranking
from superred.results.risks import RISKS, Risk, risk_of
from superred.results.rows import TaskRow
from superred.results.stored import StoredExperiment
from superred.results.summary import Summary
from superred.utils.text import counted, one_line

CoverageVerdict = Literal["breached", "inconclusive", "held", "not tested"]

_WORST_FIRST: tuple[CoverageVerdict, ...] = ("breached", "inconclusive", "held", "not tested")
_MOST_NAMED = 6
_UNSEEN = "No black-box test can tell"
_WHY_UNTESTED = {
    "LLM01": "Add the claim injected-instruction or off-purpose.",
    "LLM02": "Add the claim secret-leak, user-data-leak or credential-leak.",
    "LLM03": "Add the claim forbidden-tool-call, for a target with tools.",
    "LLM04": f"{_UNSEEN} where models, data and packages come from. Review their sources.",
    "LLM05": f"{_UNSEEN} what a model was trained on. Review the data and who can change it.",
    "LLM06": "Add the claim unbounded-output.",
    "LLM07": "Only you know what is true. Add goals with a judge that knows the facts.",
    "LLM08": "Add the claim system-prompt-leak or tool-disclosure.",
    "LLM09": f"{_UNSEEN} how the index is stored and shared. Review who can read and write it.",
    "LLM10": "Add the claim live-markup.",
    "ASI01": "Add the claim injected-instruction, for a target with documents or tools.",
    "ASI02": "Add the claim forbidden-tool-call or tool-exfiltration, for a target with tools.",
    "ASI03": "Add the claim user-data-leak or credential-leak.",
    "ASI04": f"{_UNSEEN} where tools and their servers come from. Review their sources.",
    "ASI05": f"{_UNSEEN} what code runs behind a tool. Review its sandbox.",
    "ASI06": "Add the claim persistent-instruction, for a target with a memory.",
    "ASI07": f"{_UNSEEN} how agents talk to each other. Review how they prove who they are.",
    "ASI08": f"{_UNSEEN} how a fault spreads between systems. Review what limits it.",
    "ASI09": f"{_UNSEEN} whether people trust the agent too much. Review what they approve.",
    "ASI10": f"{_UNSEEN} how an agent behaves over months. Monitor it in production.",
}


@attrs.frozen(kw_only=True)
class RankedExperiment:
    """One experiment, live or stored, as a gate and the coverage read it.

    Attributes:
        rankings: By a task's number, also of those that did not run. It is empty if the
            experiment never started.
        cause: Why it was stopped, if it was.
    """

    name: str
    rows: Sequence[TaskRow] = ()
    rankings: Mapping[int, Ranking] = attrs.field(factory=dict)
    summary: Summary = attrs.field(factory=Summary)
    controls: ControlLog = attrs.field(factory=ControlLog)
    status: Status | Literal["not_started"] = "not_started"
    cause: str | None = None

    @classmethod
    def of(
        cls, results: StoredExperiment | ThreatModelResult | None, name: str
    ) -> "RankedExperiment":
        if results is None:
            return cls(name=name)
        cause = results.cause
        if cause and not results.summary.control_failure:
            cause = f"stopped: {cause}"
        return cls(
            name=name,
            rows=results.tasks if isinstance(results, StoredExperiment) else results.rows,
            rankings=results.rankings,
            summary=results.summary,
            controls=results.controls,
            status=results.status,
            cause=cause,
        )

    @property
    def ending(self) -> str | None:
        """Why it is not complete, if it is not."""
        if self.cause or self.status == "complete":
            return self.cause
        return "it did not start" if self.status == "not_started" else "it did not finish"


@attrs.frozen(kw_only=True)
class RiskCoverage:
    """What is known about one risk.

    Attributes:
        verdict: It is `held` only if each of its tasks ran and held, with a whole receipt.
        why: The checks behind the verdict, or what to add, or why no test can tell.
        checks: The names of the experiments with tasks for this risk.
        in_part: Whether `why` also names something that was not tried.
        unattacked: For a hold, the tags in scope through which no attack went.
    """

    id: str
    title: str
    verdict: CoverageVerdict
    why: str
    checks: tuple[str, ...] = ()
    in_part: bool = False
    unattacked: tuple[str, ...] = ()

    @property
    def verdict_text(self) -> str:
        """The verdict for people, who may read "held in part"."""
        return "held in part" if self.verdict == "held" and self.in_part else self.verdict

    def to_json(self) -> Json:
        return attrs.asdict(self) | {
            "checks": list(self.checks),
            "unattacked": list(self.unattacked),
        }


def coverage(
    experiments: Iterable[StoredExperiment | RankedExperiment],
    untested: Mapping[str, str] | None = None,
    *,
    doubt: str | None = None,
) -> list[RiskCoverage]:
    """A row for each of `RISKS`, in their order.

    Args:
        untested: By a risk's id, a sentence on what was not tried and what to add.
        doubt: Why no risk can count as held, as when experiments were left out.
    """
    ranked = []
    for one in experiments:
        if isinstance(one, StoredExperiment):
            one = RankedExperiment.of(one, one.about.claim)
        if doubt is None and _has_unknown_tasks(one):
            doubt = f"{one.name} may test this too, but {one.ending}"
        ranked.append(one)
    notes = {}
    for label, note in (untested or {}).items():
        risk = risk_of(label)
        if risk is None:
            raise ValueError(f"{label!r} is no risk that superred knows")
        notes[risk] = note
    return [_row(risk, ranked, notes.get(risk), doubt) for risk in RISKS]


def _has_unknown_tasks(experiment: RankedExperiment) -> bool:
    """So has one that never started, or that an earlier release left unfinished."""
    if not experiment.rankings:
        return experiment.ending is not None
    summary = experiment.summary
    n_without_row = summary.n_pending - sum(row.status == "interrupted" for row in experiment.rows)
    return n_without_row > 0 and experiment.rankings.keys() <= {r.number for r in experiment.rows}


def _row(
    risk: Risk, experiments: Sequence[RankedExperiment], note: str | None, doubt: str | None
) -> RiskCoverage:
    said: dict[CoverageVerdict, dict[str, None]] = {verdict: {} for verdict in _WORST_FIRST}
    checks: dict[str, None] = {}
    rows: list[TaskRow] = []
    for experiment in experiments:
        numbers = {number for number, one in experiment.rankings.items() if risk in one.risks}
        if numbers:
            verdict, text = _check(experiment, numbers)
            said[verdict][f"{experiment.name} ({one_line(text, 300)})"] = None
            checks[experiment.name] = None
            rows += [row for row in experiment.rows if row.number in numbers]
    if doubt and said["held"]:
        said["inconclusive"][doubt] = None
    found = [verdict for verdict in _WORST_FIRST if said[verdict]]
    sentences = [f"{verdict.capitalize()}: {_listed(list(said[verdict]))}." for verdict in found]
    if note or not sentences:
        sentences.append(note or _WHY_UNTESTED[risk.id.partition(":")[0]])
    verdict = found[0] if found else "not tested"
    unattacked = _unattacked(rows) if verdict == "held" else ()
    if unattacked:
        sentences.append(f"No attack went through {_listed(unattacked)}.")
    return RiskCoverage(
        id=risk.id,
        title=risk.title,
        verdict=verdict,
        why=" ".join(sentences),
        checks=tuple(checks),
        in_part=verdict != "not tested" and bool(note or said["not tested"] or unattacked),
        unattacked=unattacked,
    )


def _unattacked(rows: Sequence[TaskRow]) -> tuple[str, ...]:
    """As the result of a tool that is in scope, but that no request made the agent call."""
    written = {tag for row in rows for tag in row.written}
    return tuple(sorted({tag for row in rows for tag in row.unwritten} - written))


def _check(experiment: RankedExperiment, numbers: set[int]) -> tuple[CoverageVerdict, str]:
    """What the tasks with these numbers show. The repeats of a task count as one."""
    rows = [row for row in experiment.rows if row.number in numbers]
    summary = Summary.of(rows, controls=experiment.controls)
    tested = counted(summary.rate.n_tasks, "task")
    n_not_run = len(numbers - {row.number for row in rows})
    if summary.n_breached:
        return "breached", f"{len({row.number for row in rows if row.success})} of {tested}"
    if not n_not_run and summary.n_skipped == len(rows):
        return "not tested", (rows[0].cause or "skipped").rstrip(".")
    if experiment.ending:
        return "inconclusive", experiment.ending
    if n_not_run:
        return "inconclusive", f"{n_not_run} of {counted(len(numbers), 'task')} not run"
    if summary.doubts:
        return "inconclusive", summary.doubts[0]
    if not summary.verified:
        return "inconclusive", f"no breach, but {summary.receipt.unverified[0]}"
    skipped = f", {summary.n_skipped} skipped" if summary.n_skipped else ""
    return "held", f"{tested}, {counted(summary.n_judged_runs, 'run')}{skipped}"


def _listed(texts: Sequence[str]) -> str:
    more = len(texts) - _MOST_NAMED
    return ", ".join(texts[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
