"""Makes untrusted text safe to show: no credentials, no terminal commands."""

import re
import traceback

from superred.utils.credentials import redact

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)


def printable(text: str) -> str:
    """`text` with control characters, bar newline and tab, written as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int = 200) -> str:
    """`text` as a printable line of at most `width` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def encodable(text: str) -> str:
    """`text` with lone surrogates, which UTF-8 cannot carry, replaced."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def format_error(error: BaseException) -> str:
    """The redacted traceback."""
    return redact("".join(traceback.format_exception(error)))


def describe_error(error: BaseException) -> str:
    """The redacted cause, in one line."""
    return one_line(redact(f"{type(error).__name__}: {error}".removesuffix(": ")), 500)


def counted(number: int, noun: str) -> str:
    """For example "1 task" or "3 tasks"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
