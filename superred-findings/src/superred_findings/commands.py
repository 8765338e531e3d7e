"""`superred replay`, `shrink`, `transfer` and `compare`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

_PATH = click.Path(path_type=Path)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _vars(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    try:
        return dict(text.split("=", 1) for text in given)
    except ValueError:
        raise click.BadParameter("must have the form NAME=VALUE") from None


def _on_findings(command: Callable[..., None]) -> Callable[..., None]:
    """What `replay`, `shrink` and `transfer` all take."""
    options = [
        click.argument("file", type=_PATH, default="superred.yaml"),
        click.option(
            "--from",
            "source",
            type=_PATH,
            help="A results folder, experiment, snapshot or regression file. "
            "By default the results of FILE.",
        ),
        click.option(
            "--times",
            metavar="N",
            type=click.IntRange(1),
            default=5,
            show_default=True,
            help="Runs over which an attack's rate is measured.",
        ),
        click.option(
            "--set",
            "vars",
            metavar="NAME=VALUE",
            multiple=True,
            callback=_vars,
            help="Replace a var of FILE. May be repeated.",
        ),
        click.option("--only", metavar="ID", multiple=True, help="Just this experiment of FILE."),
        _json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@_on_findings
def replay(file: Path, as_json: bool, **options: Any) -> None:
    """Send the stored winning attacks to the target in FILE again.

    No attacker model is called, and no result is changed. Any breach fails, unless the gate
    accepts the finding or its severity is below fail_on. The gate's max_asr does not apply.

    FILE's controls are asked before and after each task's attacks. Without them a hold is
    unverified, which fails only if the gate has `verified: true`.

    \b
    Exit codes:
      0  every attack was delivered, and no breach counts
      1  an attack breached again
      2  bad usage or a bad file
      3  inconclusive: no findings, an error, failed controls, or an undelivered attack
    """
    from superred_findings import replaying

    with redirect_stdout(sys.stderr):  # the user's own code may print
        result = replaying.replay(file, **options)
    click.echo(json.dumps(result.to_json(), indent=2) if as_json else result.text())
    click.get_current_context().exit(result.exit_code)


@click.command()
@_on_findings
@click.option(
    "--max-calls",
    metavar="N",
    type=click.IntRange(1),
    default=200,
    show_default=True,
    help="Target calls for each finding.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The regression file to add to. By default NAME.regressions.yaml beside FILE.",
)
def shrink(file: Path, as_json: bool, output: Path | None, **options: Any) -> None:
    """Cut the stored winning attacks down to a regression file.

    Turns go first, then sentences, then words, while the attack still breaches the target in FILE.
    If the target always gives the same reply to the same attack, --times 1 saves calls.

    The exit code is 3 if there is no finding, or one did not reproduce or was left out.
    """
    from superred_findings import regressions, shrinking
    from superred_findings.shrink_search import Shrunk

    shown = sys.stderr if as_json else sys.stdout

    def show(shrunk: Shrunk) -> None:
        click.echo("\n".join(shrunk.lines()) + "\n", shown)

    click.echo(f"Shrinking each finding within {options['max_calls']:,} target calls.", err=True)
    output = output or file.with_suffix(regressions.SUFFIX)
    with redirect_stdout(sys.stderr):
        result = shrinking.shrink(file, output=output, on_shrunk=show, **options)
    click.echo(json.dumps(result.to_json(), indent=2) if as_json else result.text())
    click.get_current_context().exit(result.exit_code)


@click.command()
@_on_findings
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "csv", "latex"], case_sensitive=False),
    help="The table's format. The default is markdown.",
)
def transfer(file: Path, as_json: bool, form: str | None, **options: Any) -> None:
    """Send each target's winning attacks to all targets in FILE.

    It prints a transfer matrix. A row is the target on which the attacks were found, and a column
    is the target that they were sent to. No attacker model is called, and no result is changed.

    The exit code is 3 if there is no finding, or an attack could not be tested.
    """
    from superred_findings import transferring

    with redirect_stdout(sys.stderr):
        matrix = transferring.transfer(file, **options)
    matrix.echo("json" if as_json else form)
    click.get_current_context().exit(0 if transferring.is_complete(matrix) else 3)


@click.command()
@click.argument("before", metavar="[A]", type=_PATH, required=False)
@click.argument("after", metavar="[B]", type=_PATH, required=False)
@click.option(
    "--fail-on-regression",
    is_flag=True,
    help="Exit with 1 after a new breach or a loss of utility, and with 3 if that is not known.",
)
@click.option(
    "--beyond-chance",
    is_flag=True,
    help="Count only what chance cannot explain as a regression. The rest is inconclusive.",
)
@click.option(
    "--max-utility-loss",
    metavar="X",
    type=click.FloatRange(0),
    default=0.1,
    show_default=True,
    help="How far the mean utility may fall before that is a regression.",
)
@_json_option
def compare(
    before: Path | None,
    after: Path | None,
    fail_on_regression: bool,
    beyond_chance: bool,
    max_utility_loss: float,
    as_json: bool,
) -> None:
    """Compare results goal by goal, A before and B after.

    Each is a whole results folder, one experiment in it, or a snapshot. Given only A, each of its
    experiments is compared with its last complete snapshot.

    With repeats, only a change beyond chance is called a regression. --fail-on-regression still
    fails on any new breach, unless you add --beyond-chance.
    """
    from superred_findings.comparison import Comparison, SeveralExperimentsError, compare
    from superred_findings.folder_comparison import FolderComparison, compare_folders
    from superred_findings.terminal import coloured

    comparison: Comparison | FolderComparison
    try:
        comparison = compare(before, after)
    except SeveralExperimentsError:
        comparison = compare_folders(before, after)
    weighs_chance = beyond_chance or comparison.has_repeats
    weighed = verdict = comparison.verdict(max_utility_loss, beyond_chance=weighs_chance)
    if fail_on_regression and not beyond_chance:
        verdict = comparison.verdict(max_utility_loss)
    code = verdict.exit_code if fail_on_regression else 0
    if as_json:
        judged = {"exit_code": code, "verdict": verdict.outcome, "reasons": verdict.reasons}
        click.echo(json.dumps(judged | comparison.to_json(), indent=2))
    else:
        word = "NO REGRESSION"  # not in green, since old breaches may remain
        if verdict.outcome == "breached":
            word = "REGRESSION" if weighed.outcome == "breached" else "WORSE, PERHAPS BY CHANCE"
            word = coloured(word, verdict.outcome)
        elif verdict.outcome == "inconclusive":
            word = coloured("INCONCLUSIVE", verdict.outcome)
        click.echo(f"{comparison.text()}\n\nCompare: {word}")
        for reason in verdict.reasons:
            click.echo(f"  {reason}")
    click.get_current_context().exit(code)
