"""Cuts stored winning attacks down, and keeps them in a regression file."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from superred.experiments import ExitCode
from superred.sdk import Json, counted, one_line
from superred_findings import regressions
from superred_findings.cases import Case, cases_for, work_through
from superred_findings.finding import MASKED
from superred_findings.placeholders import reveals
from superred_findings.shrink_search import ShrinkSearch, Shrunk
from superred_findings.sources import Experiments, Source, experiment_file, gather


@attrs.frozen
class Shrinkage:
    """`doubts` name the findings that were left out, or say what else went wrong."""

    findings: Sequence[Shrunk]
    doubts: Sequence[str] = ()
    output: Path | None = None

    @property
    def exit_code(self) -> ExitCode:
        unsure = self.doubts or any(each.problem for each in self.findings)
        return ExitCode.INCONCLUSIVE if unsure else ExitCode.HELD

    def text(self) -> str:
        attacks = counted(len({each.attack for each in self.findings}), "attack")
        saved = f", saved in {self.output}" if self.output and self.findings else ""
        closing = f"Shrink: {counted(len(self.findings), 'finding')} came to {attacks}{saved}"
        return "\n".join([closing, *(f"  {one_line(doubt, 1000)}" for doubt in self.doubts)])

    def to_json(self) -> Json:
        return {
            "exit_code": int(self.exit_code),
            "output": self.output and str(self.output),
            "doubts": self.doubts,
            "findings": [each.to_json() for each in self.findings],
        }


def shrink(
    experiments: Experiments,
    source: Source = None,
    *,
    output: str | os.PathLike[str] | None = None,
    times: int = 5,
    max_calls: int = 200,
    on_shrunk: Callable[[Shrunk], object] = lambda _: None,
    **options: Any,
) -> Shrinkage:
    """Cut each winning attack within `max_calls` to the target, and add it to the file `output`.

    An attack's rate is measured over so many `times`. The other arguments are those of `replay`.
    """
    if min(times, max_calls) < 1:
        raise ValueError("times and max_calls must be at least 1")
    path = None if output is None else _checked(Path(output), source)
    controllers = experiment_file(experiments, options).controllers
    gathered = gather(controllers, source, partial=bool(options.get("only")))
    cases, left_out = cases_for(gathered.findings, controllers)
    done = {}

    async def work(case: Case) -> None:
        shrunk = await ShrinkSearch(case, times, max_calls).run()
        texts = [shrunk.original.breach.goal, "\n".join(step.text for step in shrunk.attack)]
        if any(reveals(text, case.experiment.secrets) for text in texts):
            left_out[case.finding] = "it holds a credential, or a secret in disguise"
        elif case.finding.was_masked and shrunk.problem:
            left_out[case.finding] = MASKED
        else:
            done[case.finding] = shrunk
            on_shrunk(shrunk)

    try:
        work_through(cases, work)
    finally:  # what is done outlasts an interruption
        findings = [done[finding] for finding in gathered.findings if finding in done]
        if path and findings:
            regressions.add(path, (each.finding for each in findings))
    doubts = [f"left out, since {why}: {finding.breach}" for finding, why in left_out.items()]
    for retest in dict.fromkeys(case.retest for case in cases):
        controls = retest.controls
        if controls.failure and controls.rounds[0].passed:
            doubts.append(f"cuts may have been missed, since {controls.failure}")
    return Shrinkage(findings, [*gathered.doubts, *doubts], path)


def _checked(output: Path, source: Source) -> Path:
    """Refuse, before anything is spent, what could not be written afterwards."""
    if isinstance(source, str | os.PathLike) and output.resolve() == Path(source).resolve():
        raise ValueError(f"{output} is the source of the findings: choose another output")
    if output.exists():
        regressions.read(output)
    elif not output.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {output.parent}")
    return output
