"""The commands `superred serve` and `superred report`."""

from pathlib import Path

import click

from superred.results import StoredExperiment, read
from superred.sdk import counted, printable, resolve_results_root
from superred_viewer.reports import formats

_directory = click.argument(
    "directory",
    metavar="[DIR]",
    default=resolve_results_root,
    type=click.Path(path_type=Path),
)
_storage = click.option("--storage", metavar="NAME", help="Read only what this storage holds.")


@click.command()
@_directory
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="If it is busy, a free one is taken.",
)
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@_storage
def serve(directory: Path, host: str, port: int, no_browser: bool, storage: str | None) -> None:
    """Browse results on a local website, which follows a run in progress.

    DIR is a results folder or one experiment in it. The default is $SUPERRED_RESULTS_DIR, or else
    ./superred-results.
    """
    import threading
    import webbrowser
    from contextlib import suppress

    from superred_viewer.website.server import ResultsServer

    named = click.get_current_context().get_parameter_source("directory")
    if named is click.core.ParameterSource.COMMANDLINE and not directory.exists():
        raise FileNotFoundError(f"There are no results in {directory}")
    try:
        server = ResultsServer(directory, host, port, storage)
    except OSError as error:
        raise OSError(f"Cannot listen on {host}:{port}: {error.strerror}") from error
    with server, suppress(KeyboardInterrupt):
        if not server.is_loopback:
            _warn(
                f"{host} is not a loopback address. Anyone who can reach this machine can read "
                "the results, with their secrets and working attacks."
            )
        if not server.results.experiments():
            _warn(f"There are no results in {printable(str(directory))} yet.")
        if port not in (0, server.server_port):
            click.echo(f"Port {port} is busy.", err=True)
        click.echo(f"Serving {printable(str(directory))} at {server.url} (Ctrl-C stops)")
        if not no_browser:  # on a thread, since some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()


@click.command()
@_directory
@click.option(
    "--format",
    "format_name",
    type=formats.InstalledFormat(),
    help="The default goes by the suffix of FILE, or else is markdown.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The default is standard output.",
)
@click.option("--redact", is_flag=True, help="Mask canaries, secrets and credentials.")
@click.option("--mask", metavar="TEXT", multiple=True, help="Redact, and mask this text too.")
@_storage
def report(
    directory: Path,
    format_name: str | None,
    output: Path,
    redact: bool,
    mask: tuple[str, ...],
    storage: str | None,
) -> None:
    """Write a report for people or for a CI system.

    DIR is a results folder or one experiment in it. The default is $SUPERRED_RESULTS_DIR, or else
    ./superred-results.
    """
    from superred_viewer.reports.gathering import gather

    to_file = output != Path("-")
    if format_name is None:
        format_name = formats.name_for(output) if to_file else "markdown"
    # An experiment that cannot be read is an error: without it, the verdict could be wrong.
    experiments = read(directory, storage=storage)
    if redact and not mask:
        _warn_of_unknown_secrets(experiments)
    content = gather(experiments, redact=redact or bool(mask), also_mask=mask)
    rendered = formats.render(format_name, content)
    if not to_file:
        click.echo(rendered, nl=False)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(rendered)
    headline = f"{content.verdict_text.capitalize()}. {content.meaning}"
    click.echo(f"Wrote {printable(str(output))}. {headline}", err=True)


def _warn_of_unknown_secrets(experiments: list[StoredExperiment]) -> None:
    count = 0
    for experiment in experiments:
        count += sum(task.success and not task.secrets for task in experiment.tasks)
    if count:
        tasks = counted(count, "breached task")
        _warn(f"No secrets are recorded for {tasks}. If a transcript holds one, use --mask.")


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)
