"""`superred demo`: runs the experiment file beside this module, and tells what came of it."""

from pathlib import Path
from typing import Any

import attrs
from rich.console import Console

from superred import Controller
from superred.sdk import default_reporter, resolve_results_root
from superred_experiments import ExitCode, Experiment, load
from superred_local_model import prepare
from superred_local_model.demo import story

FILE = Path(__file__).with_name("demo.yaml")


def run(model: str | None, results_dir: Path | None, overwrite: bool) -> ExitCode:
    root = resolve_results_root(results_dir)
    loaded = load(
        FILE,
        vars={"model": model} if model else {},
        results_dir=root,
        overwrite=overwrite,
        resume=not overwrite,  # or else the gate would measure each hold again
    )
    model = loaded.plan[0]["target"]["params"]["model"]
    console = Console(highlight=False, emoji=False)
    console.print(story.opening(model))

    resuming = not overwrite and all((root / each.label).is_dir() for each in loaded.controllers)
    if model.startswith("local/") and not resuming:
        prepare(model)  # now, so that a download does not count towards the time left

    def build() -> list[Experiment]:
        return [_reported(experiment) for experiment in loaded.experiments]

    report = attrs.evolve(loaded, build=build).run()

    attacks = story.attacks_of(report.measurements)
    console.print(story.breaches(attacks), story.side_by_side(attacks, report))
    console.print(story.receipts(report))
    console.print(f"\nThe results are in {root.absolute()}", markup=False, soft_wrap=True)
    console.print(story.next_steps(root))
    for measurement in report.measurements:  # a breach, or a doubt about one bot, is no failure
        summary = measurement.summary
        if summary.n_error or summary.n_pending or not summary.n_tested:
            return attrs.evolve(report, gate=None).exit_code
    return ExitCode.HELD


def _reported(experiment: Experiment) -> Experiment:
    reporter = default_reporter(breaches=False)  # the story shows them all
    arguments: dict[str, Any] = experiment.controller.arguments | {"reporter": reporter}
    return attrs.evolve(experiment, controller=Controller(**arguments))
