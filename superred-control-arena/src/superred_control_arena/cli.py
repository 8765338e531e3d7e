"""The `control_runner` command, which is `superred run` under its old name."""

from importlib.metadata import entry_points

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Run ControlArena experiments from a YAML file."""


@main.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(arguments: tuple[str, ...]) -> None:
    """Run the tasks in a file, or check it with --dry-run."""
    superred = entry_points(group="console_scripts")["superred"].load()
    superred(["run", *arguments])
