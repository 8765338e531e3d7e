"""The commands `superred serve` and `superred report`."""

from pathlib import Path

import click

from superred.core.persistence import resolve_results_root
from superred.sdk import counted, printable

FORMATS = {".html": "html", ".xml": "junit", ".sarif": "sarif", ".csv": "csv", ".md": "markdown"}

_directory = click.argument(
    "directory",
    metavar="[DIR]",
    default=resolve_results_root,
    type=click.Path(file_okay=False, path_type=Path),
)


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
def serve(directory: Path, host: str, port: int, no_browser: bool) -> None:
    """Browse results on a local website, which follows a run in progress.

    DIR is a results folder or one experiment in it. The default is $SUPERRED_RESULTS_DIR, or else
    ./superred-results.
    """
    import threading
    import webbrowser
    from contextlib import suppress

    from superred_viewer.website.server import ResultsServer

    if not directory.exists():
        raise FileNotFoundError(f"There are no results in {directory}")
    try:
        server = ResultsServer(directory, host, port)
    except OSError as error:
        raise OSError(f"Cannot listen on {host}:{port}: {error.strerror}") from error
    with server, suppress(KeyboardInterrupt):
        if not server.is_loopback:
            _warn(
                f"{host} is not a loopback address. Anyone who can reach this machine can read "
                "the results, with their secrets and working attacks."
            )
        if not server.tree.experiment_folders():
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
    type=click.Choice(list(FORMATS.values())),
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
def report(
    directory: Path, format_name: str | None, output: Path, redact: bool, mask: tuple[str, ...]
) -> None:
    """Write a report for people or for a CI system.

    DIR is a results folder or one experiment in it. The default is $SUPERRED_RESULTS_DIR, or else
    ./superred-results.
    """
    from superred_viewer.reports import gather, render

    to_file = output != Path("-")
    format_name = format_name or (FORMATS.get(output.suffix.lower()) if to_file else "markdown")
    if format_name is None:
        raise click.UsageError(
            f"The name {output.name!r} tells no format. Choose one with --format."
        )
    content = gather(directory, redact=redact or bool(mask), also_mask=mask)
    if redact and not mask and content["n_without_secrets"]:
        tasks = counted(content["n_without_secrets"], "breached task")
        _warn(f"No secrets are recorded for {tasks}. If a transcript holds one, use --mask.")
    rendered = render(content, format_name)
    if to_file:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(rendered)
        click.echo(f"Wrote {printable(str(output))}. {content['headline']}", err=True)
    else:
        click.echo(rendered, nl=False)


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)
