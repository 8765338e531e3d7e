"""Registers the model prefix ``local/`` and the command ``serve-model``."""

import attrs
import click

from superred import hookimpl
from superred.sdk import Provider


@attrs.frozen
class Local:
    """A small chat model on this machine's CPU: local/HUGGING_FACE_ID or local/FOLDER.

    For example local/HuggingFaceTB/SmolLM2-360M-Instruct. It is downloaded and converted on
    first use, needs no key and costs nothing. Only the Llama architecture is supported.
    """

    def build(self) -> Provider:
        from superred_local_model.provider import LocalProvider

        return LocalProvider()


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

    serve(model.removeprefix("local/"), port)


@hookimpl
def superred_models() -> dict[str, type]:
    return {"local": Local}


@hookimpl
def superred_commands() -> dict[str, click.Command]:
    return {"serve-model": serve_model}
