"""The commands `demo` and `serve-model`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from superred.sdk import UnusableEndpointError


@contextmanager
def _model_as_input() -> Iterator[None]:
    """A model that cannot run is bad input, which the command line reports in one line."""
    try:
        yield
    except UnusableEndpointError as error:
        raise ValueError(error) from error


@click.command()
@click.option("--model", metavar="MODEL", help="Run the bots on this model, local or hosted.")
@click.option(
    "--results-dir",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Store results here.",
)
@click.option("--overwrite", is_flag=True, help="Keep no earlier result.")
@click.option("--file", "print_file", is_flag=True, help="Only print the demo's experiment file.")
@click.pass_context
def demo(
    ctx: click.Context,
    model: str | None,
    results_dir: Path | None,
    overwrite: bool,
    print_file: bool,
) -> None:
    """Attack three small support bots. Needs no key.

    The bots run on this machine's CPU. The first run downloads their model, 724 MB.
    """
    from superred_local_model.demo import FILE, run

    if print_file:
        click.echo(FILE.read_text("utf-8"), nl=False)
        return
    with _model_as_input():
        ctx.exit(run(model, results_dir, overwrite))


@click.command()
@click.argument("model")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port on 127.0.0.1. 0 takes any free one.",
)
def serve_model(model: str, port: int) -> None:
    """Serve a local model as an OpenAI-compatible endpoint.

    MODEL is a Hugging Face id, such as HuggingFaceTB/SmolLM2-360M-Instruct, or a folder.
    Only this machine can connect.
    """
    from superred_local_model.server import serve

    with _model_as_input():
        serve(model.removeprefix("local/"), port)
