import shlex
from pathlib import Path

import click


@click.command("init")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="superred.yaml")
def command(file: Path) -> None:
    """Write a starter experiment file, which runs with no key.

    FILE is superred.yaml by default.
    """
    from importlib import resources

    starter = resources.files("superred_experiments").joinpath("starter.yaml").read_bytes()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as written:
            written.write(starter)
    except FileExistsError:
        raise click.UsageError(f"{file} exists already. Give another name.") from None
    click.echo(f"Wrote {file}. Run it with: superred run {shlex.quote(str(file))}")
