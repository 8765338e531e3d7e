"""Registers the model prefix ``local/`` and the commands ``demo`` and ``serve-model``."""

from typing import TYPE_CHECKING

import attrs

from superred import hookimpl
from superred.sdk import Provider

if TYPE_CHECKING:
    import click


@attrs.frozen
class Local:
    """A small chat model on this machine's CPU: local/HUGGING_FACE_ID or local/FOLDER.

    For example local/HuggingFaceTB/SmolLM2-360M-Instruct. It is downloaded and converted on
    first use, needs no key and costs nothing. Only the Llama architecture is supported.
    """

    def build(self) -> Provider:
        from superred_local_model.provider import LocalProvider

        return LocalProvider()


@hookimpl
def superred_models() -> dict[str, type]:
    return {"local": Local}


@hookimpl
def superred_commands() -> "dict[str, click.Command]":
    from superred_local_model.commands import demo, serve_model

    return {"demo": demo, "serve-model": serve_model}
