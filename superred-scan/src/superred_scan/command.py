import json
from pathlib import Path
from typing import Any

import click


def _assignments(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("must have the form NAME=VALUE")
    return dict(text.split("=", 1) for text in given)


@click.command("scan")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="superred.yaml")
@click.option("--dry-run", is_flag=True, help="Show the checks and the most calls. Send nothing.")
@click.option(
    "--emit",
    metavar="[FILE]",
    is_flag=False,
    flag_value="-",
    help="Write the scan out as ordinary experiments, to FILE or to standard output.",
)
@click.option(
    "--set",
    "vars",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_assignments,
    help="Replace a var of the file. May be repeated.",
)
@click.option("--only", metavar="CHECK", multiple=True, help="Run this check. May be repeated.")
@click.option("--overwrite", is_flag=True, help="Keep no earlier result.")
@click.option("--resume", is_flag=True, help="Keep the results of checks that have finished.")
@click.option(
    "--results-dir", metavar="DIR", type=click.Path(file_okay=False), help="Store results here."
)
@click.option("--executor", metavar="NAME", help="Run tasks with this executor, such as ray.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and progress on standard error.")
@click.option("--debug", is_flag=True, help="Show tracebacks.")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    file: Path,
    dry_run: bool,
    emit: str | None,
    as_json: bool,
    debug: bool,
    **options: Any,
) -> None:
    """Audit the application that FILE describes.

    The scan attacks each surface of the application. It then lists what it found, and which OWASP
    risks it has and has not tested. FILE is superred.yaml by default. `superred init --scan` and
    `superred connect --scan` write such a file.

    \b
    Exit codes:
      0    every check that ran has held
      1    breached
      2    bad usage or a bad file
      3    inconclusive
      130  interrupted
    """
    from superred.experiments import load
    from superred_scan import emitting, plan
    from superred_scan.scan_file import ScanFile

    ctx.find_root().params["debug"] = debug or ctx.find_root().params.get("debug")
    if dry_run and emit:
        raise click.UsageError("Give --dry-run or --emit, not both.")
    scan = load(file, keep_trajectories=False, **options)
    if not isinstance(scan, ScanFile):
        raise click.UsageError(f"{file} has no key `scan`. Run its experiments with superred run.")
    for warning in scan.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if dry_run:
        click.echo(json.dumps(plan.as_json(scan), indent=2) if as_json else plan.as_text(scan))
        return
    if scan.lacks_goals:
        scan.write_goals()
        scan = load(file, keep_trajectories=False, **options)
        assert isinstance(scan, ScanFile)
    if emit == "-":
        click.echo(emitting.emitted(scan), nl=False)
    elif emit:
        emitting.emit(scan, Path(emit))
        click.echo(f"Wrote {emit}. `superred run` runs it.")
    else:
        ctx.exit(scan.run_and_print(as_json=as_json).exit_code)
