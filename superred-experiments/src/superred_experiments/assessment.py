"""What the experiments of a file found: each finding as the gate sees it, and the coverage."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

import attrs
import click

from superred.results import (
    SEVERITIES,
    Acceptance,
    RankedExperiment,
    RiskCoverage,
    Severity,
    coverage,
)
from superred.sdk import Json, jsonable, one_line
from superred_experiments.gate import Gate
from superred_experiments.table import distinguishing

_IN_AN_ID = ("target", "defence", "claim", "scope", "scope_label")
_MOST_LISTED = 20
_WIDEST = 100
_COLOURS = {"breached": "red", "inconclusive": "yellow", "held": "green"}


@attrs.frozen(kw_only=True)
class Breach:
    """A breached task. Attackers and repeats that breached the same task share one.

    Attributes:
        id: Its finding's, which a file of accepted findings names.
        experiment: The id of its experiment, or else the claim's label.
        state: `accepted`, `below` the gate's `fail_on`, or `open`, and then the gate counts it.
        excuse: Why the gate does not count it, in words.
        detail: What tells it from others with that experiment and goal, such as a swept target.
    """

    id: str
    severity: Severity
    owasp: str | None
    experiment: str
    goal: str
    state: Literal["open", "accepted", "below"]
    excuse: str | None = None
    detail: str | None = None

    @property
    def description(self) -> str:
        text = one_line(f"{self.experiment}: {self.goal}", 160)
        return f"{text} ({one_line(self.detail, 160)})" if self.detail else text


@attrs.frozen(kw_only=True)
class Assessment:
    """Several experiments under one gate.

    Attributes:
        abouts: The labels of each experiment, as a `Measurement` has them.
        untested: By a risk's id, what the file could not test. With None, nobody asked for the
            coverage, and it is not printed.
        partial: Whether `--only` or `--limit` left a part of the file out.
    """

    experiments: Sequence[RankedExperiment]
    abouts: Sequence[Json]
    gate: Gate | None = None
    untested: Mapping[str, str] | None = None
    partial: bool = False

    @cached_property
    def findings(self) -> list[Breach]:
        """Those that the gate counts come first, and among them the most severe."""
        gate = self.gate or Gate()
        found: dict[str, Breach] = {}
        for experiment, swept in zip(self.experiments, self._swept_labels(), strict=True):
            n_with_goal = Counter({row.number: row.goal for row in experiment.rows}.values())
            for row in experiment.rows:
                ranking = experiment.rankings[row.number]
                if row.success and ranking.finding_id not in found:
                    task = f"task {row.number}" if n_with_goal[row.goal] > 1 else ""
                    found[ranking.finding_id] = Breach(
                        id=ranking.finding_id,
                        severity=ranking.severity,
                        owasp=ranking.owasp,
                        experiment=experiment.name,
                        goal=row.goal,
                        state=gate.state_of(ranking),
                        excuse=gate.excuse_for(ranking),
                        detail=", ".join(filter(None, [swept, task])) or None,
                    )
        return sorted(found.values(), key=_urgency)

    def _swept_labels(self) -> list[str]:
        """For each experiment, what gives its findings other ids than those of its namesakes."""
        namesakes: dict[str, dict[int, Json]] = {}
        for place, about in enumerate(self.abouts):
            subject = self.abouts[0] | {key: about[key] for key in _IN_AN_ID}
            namesakes.setdefault(self.experiments[place].name, {})[place] = subject
        labels: dict[int, str] = {}
        for group in namesakes.values():
            labels.update(zip(group, distinguishing(list(group.values())), strict=True))
        return [labels[place] for place in sorted(labels)]

    @cached_property
    def accepted(self) -> list[Acceptance]:
        """Each entry of the gate's file of accepted findings, with what came of it."""
        if self.gate is None or not self.gate.acceptances:
            return []
        verdicts: dict[str, set[str]] = {}
        for experiment in self.experiments:
            for ranking in experiment.rankings.values():
                verdicts.setdefault(ranking.finding_id, set())
            for row in experiment.rows:
                verdicts[experiment.rankings[row.number].finding_id].add(row.verdict)
        is_whole = not self.partial and all(one.rankings for one in self.experiments)
        entries = []
        for entry in self.gate.acceptances.values():
            seen = verdicts.get(entry.id)
            if entry.has_expired:
                entry = attrs.evolve(entry, state="expired")
            elif seen and "breached" in seen:
                entry = attrs.evolve(entry, state="accepted")
            elif seen == {"held"} or (seen is None and is_whole):
                entry = attrs.evolve(entry, state="stale")
            entries.append(entry)
        return entries

    @cached_property
    def coverage(self) -> list[RiskCoverage]:
        doubt = "only a part of the file was run" if self.partial else None
        return coverage(self.experiments, self.untested, doubt=doubt)

    def to_json(self) -> Json:
        document = {"findings": jsonable(self.findings), "accepted": jsonable(self.accepted)}
        if self.untested is not None:
            document["coverage"] = [row.to_json() for row in self.coverage]
        return document

    def findings_text(self) -> str:
        """Each finding with its id and severity, styled for `click.echo`."""
        if not self.findings:
            return ""
        lines = [click.style("Findings", bold=True)]
        for finding in self.findings[:_MOST_LISTED]:
            lines += _hanging(f"  {finding.id}  {finding.severity:8}  ", finding.description)
            if finding.excuse:
                lines += _hanging(" " * 24, f"Breached, but {finding.excuse}")
        if len(self.findings) > _MOST_LISTED:
            lines.append(f"  and {len(self.findings) - _MOST_LISTED:,} more, which --json lists")
        if self.gate and self.findings[0].state == "open":
            lines.append("To let a known one pass: superred accept FILE ID --reason TEXT")
        return "\n".join(lines)

    def notices(self) -> list[str]:
        """What needs attention in the gate, and in its file of accepted findings."""
        lines = []
        if self.gate and not self.partial and self._is_all_below(self.gate.fail_on):
            lines.append(f"no breach can fail this gate: every task is below {self.gate.fail_on}")
        for entry in self.accepted:
            named = f"{entry.id} ({one_line(entry.reason, 60)})"
            if entry.state == "expired":
                lines.append(f"expired on {entry.expires}: the acceptance of {named}")
            elif entry.state == "stale":
                lines.append(f"stale: {named} is accepted, but its task held or is gone")
        return lines

    def _is_all_below(self, severity: Severity) -> bool:
        severities = set()
        for experiment in self.experiments:
            if not experiment.rankings:
                return False
            severities |= {ranking.severity for ranking in experiment.rankings.values()}
        return severities.isdisjoint(SEVERITIES[SEVERITIES.index(severity) :])

    def coverage_text(self) -> str:
        """Each risk with its verdict and the reason, styled for `click.echo`."""
        lines = [click.style("Coverage of the OWASP Top 10s for LLMs and for agents", bold=True)]
        for row in self.coverage:
            verdict = click.style(f"{row.verdict_text:12}", fg=_COLOURS.get(row.verdict_text))
            lines.append(f"  {verdict}  {row.id} {row.title}")
            lines += _hanging(" " * 16, one_line(row.why, 2000))
        return "\n".join(lines)


def _urgency(finding: Breach) -> tuple[bool, int]:
    return finding.state != "open", -SEVERITIES.index(finding.severity)


def _hanging(head: str, text: str) -> list[str]:
    width = min(shutil.get_terminal_size(fallback=(_WIDEST, 0)).columns, _WIDEST)
    return textwrap.wrap(
        text,
        max(width, 2 * len(head)),
        initial_indent=head,
        subsequent_indent=" " * len(head),
        break_on_hyphens=False,
    )
