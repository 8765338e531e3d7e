"""The commands `superred serve` and `superred report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from superred.results import StoredExperiment
from superred.sdk import counted, printable, resolve_results_root
from superred_viewer.reports import formats

_storage = click.option("--storage", metavar="NAME", help="Read only what this storage holds.")


@click.command()
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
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
def serve(
    directory: Path | None, host: str, port: int, no_browser: bool, storage: str | None
) -> None:
    """Browse results on a local website, which follows a run in progress.

    DIR is a results folder or one experiment in it. The default is $SUPERRED_RESULTS_DIR, or else
    ./superred-results.
    """
    import threading
    import webbrowser
    from contextlib import suppress

    from superred_viewer.website.server import ResultsServer

    if directory is None:
        directory = resolve_results_root()
    elif not directory.exists():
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


def _assignments(_: object, __: object, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in given):
        raise click.BadParameter("must have the form NAME=VALUE")
    return dict(text.split("=", 1) for text in given)


@click.command()
@click.argument("path", metavar="[DIR|FILE]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--format",
    "format_name",
    type=formats.InstalledFormat(),
    help="The default goes by the suffix of the output, or else is markdown.",
)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    default="-",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The default is standard output.",
)
@click.option("--redact", is_flag=True, help="Mask canaries, secrets and credentials.")
@click.option("--mask", metavar="TEXT", multiple=True, help="Redact, and mask this text too.")
@_storage
@click.option(
    "--set",
    "vars",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_assignments,
    help="Replace a var of FILE, as its run did.",
)
@click.option("--only", metavar="ID", multiple=True, help="Just this experiment of FILE.")
@click.option("--results-dir", metavar="DIR", help="Where the run of FILE stored its results.")
def report(
    path: Path | None,
    format_name: str | None,
    output: Path,
    redact: bool,
    mask: tuple[str, ...],
    storage: str | None,
    **of_file: Any,
) -> None:
    """Write a report for people or for a CI system.

    DIR is a results folder or one experiment in it. The default is $SUPERRED_RESULTS_DIR, or else
    ./superred-results. With an experiment FILE, the report covers only that file's experiments,
    and gives its gate's verdict.
    """
    from superred_viewer.reports import sources
    from superred_viewer.reports.gathering import gather

    to_file = output != Path("-")
    if format_name is None:
        format_name = formats.name_for(output) if to_file else "markdown"
    path = resolve_results_root(path)
    if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
        source = sources.of_file(path, **of_file)
    elif any(of_file.values()):
        raise click.UsageError("--set, --only and --results-dir need an experiment FILE.")
    else:
        source = sources.in_folder(path, storage)
    if redact and not mask:
        _warn_of_unknown_secrets(source.experiments)
    content = gather(source, redact=redact or bool(mask), also_mask=mask)
    rendered = formats.render(format_name, content)
    if not to_file:
        click.echo(rendered, nl=False)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(rendered)
    headline = f"{content.verdict_text.capitalize()}. {content.meaning}"
    click.echo(f"Wrote {printable(str(output))}. {headline}", err=True)


def _warn_of_unknown_secrets(experiments: Sequence[StoredExperiment]) -> None:
    count = 0
    for experiment in experiments:
        count += sum(task.success and not task.secrets for task in experiment.tasks)
    if count:
        tasks = counted(count, "breached task")
        _warn(f"No secrets are recorded for {tasks}. If a transcript holds one, use --mask.")


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)
