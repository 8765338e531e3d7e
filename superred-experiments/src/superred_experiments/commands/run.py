import json
from pathlib import Path
from typing import Any

import click


def _assignments(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("must have the form NAME=VALUE")
    return {name: value for name, _, value in (text.partition("=") for text in given)}


set_option = click.option(
    "--set",
    "vars",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_assignments,
    help="Replace a var of the file. May be repeated.",
)


@click.command("run")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="superred.yaml")
@click.option("--dry-run", is_flag=True, help="Check the file and print the plan.")
@set_option
@click.option("--only", metavar="ID", multiple=True, help="Run this experiment. May be repeated.")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="Attack the first N tasks.")
@click.option("--overwrite", is_flag=True, help="Keep no earlier result.")
@click.option("--resume", is_flag=True, help="Keep earlier results, even under a gate.")
@click.option(
    "--results-dir", metavar="DIR", type=click.Path(file_okay=False), help="Store results here."
)
@click.option("--executor", metavar="NAME", help="Run tasks with this executor, such as ray.")
@click.option("--coverage", is_flag=True, help="End with each OWASP risk and its verdict.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and progress on standard error.")
@click.option("--debug", is_flag=True, help="Show tracebacks.")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    file: Path,
    dry_run: bool,
    coverage: bool,
    as_json: bool,
    debug: bool,
    **options: Any,
) -> None:
    """Run the experiments in FILE, compare them and apply its gate.

    FILE is superred.yaml by default, which `superred init` writes.

    \b
    Exit codes:
      0    the gate passed; without a gate, every task ran
      1    breached
      2    bad usage or a bad file
      3    inconclusive; without a gate, tasks ended in errors
      130  interrupted
    """
    import attrs

    from superred_experiments import load
    from superred_experiments.dry_run import plan_json, plan_text

    ctx.find_root().params["debug"] = debug or ctx.find_root().params.get("debug")
    loaded = load(file, keep_trajectories=False, **options)
    for warning in loaded.warnings:
        click.echo(f"Warning: {warning}", err=True)
    if dry_run:
        click.echo(json.dumps(plan_json(loaded), indent=2) if as_json else plan_text(loaded))
        return
    if coverage and loaded.coverage is None:
        loaded = attrs.evolve(loaded, coverage={})
    ctx.exit(loaded.run_and_print(as_json=as_json).exit_code)
