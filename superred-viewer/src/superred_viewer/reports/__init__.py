"""Reports to hand on. `gather` reads what they say, and each format's module writes it."""

from importlib import import_module

from superred.sdk import Json
from superred_viewer.reports.content import gather

__all__ = ["gather", "render"]


def render(content: Json, format_name: str) -> bytes:
    text: str = import_module(f"{__name__}.as_{format_name}").render(content)
    return text.encode("utf-8", "replace")
