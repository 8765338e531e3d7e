"""`superred rejudge` and `superred calibrate`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

_FILE = click.Path(dir_okay=False, path_type=Path)


def _vars(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    try:
        return dict(text.split("=", 1) for text in given)
    except ValueError:
        raise click.BadParameter("must have the form NAME=VALUE") from None


def _on_stored_runs(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--from",
            "--results-dir",
            "source",
            metavar="DIR",
            type=click.Path(exists=True, path_type=Path),
            help="A results folder, an experiment or a snapshot. By default the results of FILE.",
        ),
        click.option(
            "--set",
            "vars",
            metavar="NAME=VALUE",
            multiple=True,
            callback=_vars,
            help="Replace a var of FILE. May be repeated.",
        ),
        click.option("--only", metavar="ID", multiple=True, help="Use only this entry of FILE."),
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _finish(result: Any, as_json: bool) -> None:
    click.echo(json.dumps(result.to_json(), indent=2) if as_json else result.text())
    click.get_current_context().exit(result.exit_code)


@click.command()
@click.argument("file", type=_FILE, default="superred.yaml")
@_on_stored_runs
def rejudge(file: Path, as_json: bool, **options: Any) -> None:
    """Judge the stored runs again, with the claims that FILE has now.

    It calls neither the target nor the attacker, and changes no stored result. It lists the runs
    on which the old and the new verdict differ, and applies FILE's gate to the new verdicts.

    \b
    Exit codes:
      0  held
      1  breached
      2  bad usage, a bad file, or a claim that needs its live target
      3  inconclusive, as when an attack stopped at a success that no longer stands
    """
    from superred_research import rejudging

    with redirect_stdout(sys.stderr):  # the user's own judge may print
        result = rejudging.rejudge(file, **options)
    _finish(result, as_json)


@click.command()
@click.argument("file", type=_FILE)
@click.argument("labels", type=_FILE, required=False)
@click.option(
    "--sample",
    metavar="N",
    type=click.IntRange(1),
    help="Export N random stored runs for labelling, to LABELS or else to standard output.",
)
@click.option("--seed", default=0, show_default=True, help="Decides which runs --sample draws.")
@_on_stored_runs
def calibrate(
    file: Path, labels: Path | None, sample: int | None, seed: int, as_json: bool, **options: Any
) -> None:
    """Measure FILE's judge against labelled replies.

    LABELS is a CSV or JSON Lines file with the columns reply and breached, and optionally goal
    and attack. The command prints precision, recall, specificity and kappa, and lists the misses.
    It calls neither the target nor the attacker.

    If LABELS was exported with --sample, the stored rates are also corrected for the judge's
    errors.

    \b
    Example:
      superred calibrate superred.yaml labels.csv --sample 100
      (fill in the column breached)
      superred calibrate superred.yaml labels.csv

    The exit code is 3 if the judge failed on a reply, or decided none.
    """
    from superred_research import calibrating

    if sample:
        _export(file, labels, sample, seed, as_json, **options)
        return
    if labels is None:
        raise click.UsageError("Give LABELS, or --sample N to export runs for labelling.")
    with redirect_stdout(sys.stderr):
        result = calibrating.calibrate(file, labels, **options)
    _finish(result, as_json)


def _export(
    file: Path,
    output: Path | None,
    size: int,
    seed: int,
    as_json: bool,
    source: Path | None,
    **options: Any,
) -> None:
    from superred import load
    from superred_research import sampling
    from superred_research.stored_results import pair_with_results

    if output and output.exists():
        raise ValueError(f"{output} exists, and may hold labels. Name a new file for the sample.")
    if output and output.suffix.lower() not in (".csv", ".jsonl"):
        raise ValueError(f"{output}: the sample's name must end in .csv or .jsonl")
    with redirect_stdout(sys.stderr):
        rows, available = sampling.draw(
            pair_with_results(load(file, **options), source), size, seed
        )
    as_lines = output.suffix.lower() == ".jsonl" if output else as_json
    text = "".join(f"{json.dumps(row)}\n" for row in rows) if as_lines else sampling.as_csv(rows)
    if output:  # Excel takes CSV for UTF-8 only after a byte-order mark
        output.write_text(text, encoding="utf-8" if as_lines else "utf-8-sig")
    else:
        click.echo(text, nl=False)
    click.echo(
        f"Drew {len(rows):,} of {available:,} judged runs. Write true or false under breached, "
        "then give the file to `superred calibrate`.",
        err=True,
    )
