"""Small chat models on the CPU, under the model prefix ``local/``."""

__all__ = ["prepare"]


def prepare(model: str) -> None:
    """Download, convert and load `model` now, not at its first call. `local/` may be left out.

    Raises `superred.sdk.UnusableEndpointError`, with the reason, if the model cannot run.
    """
    from superred_local_model.provider import load

    load(model.removeprefix("local/")).result()
