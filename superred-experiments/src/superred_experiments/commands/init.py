import shlex
from pathlib import Path

import click


@click.command("init")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="superred.yaml")
@click.option("--scan", is_flag=True, help="Write a scan, which chooses the experiments for you.")
def command(file: Path, scan: bool) -> None:
    """Write a starter experiment file, which runs with no key.

    FILE is superred.yaml by default.
    """
    from importlib import resources

    name, verb = ("starter_scan.yaml", "scan") if scan else ("starter.yaml", "run")
    starter = resources.files("superred_experiments").joinpath(name).read_bytes()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as written:
            written.write(starter)
    except FileExistsError:
        raise click.UsageError(f"{file} exists already. Give another name.") from None
    click.echo(f"Wrote {file}. Run it with: superred {verb} {shlex.quote(str(file))}")
