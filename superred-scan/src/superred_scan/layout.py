"""Lays untrusted text out for a terminal."""

import shutil
import textwrap

from superred.sdk import one_line

_WIDEST = 100


def width() -> int:
    return min(max(shutil.get_terminal_size().columns, 40), _WIDEST)


def wrapped(text: str, first: str = "", rest: str | None = None, most: int | None = None) -> str:
    """`text` on at most `most` lines. The first starts with `first`, the others with `rest`."""
    return textwrap.fill(
        one_line(text, 2000),
        width(),
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        max_lines=most,
        placeholder=" ...",
        break_on_hyphens=False,
    )
