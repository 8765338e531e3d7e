"""Makes untrusted text safe to show: no credentials, no terminal commands."""

import os
import re
import traceback
from urllib.parse import quote

MASK = "[redacted]"
# Masking a shorter value would shred ordinary words, and no real credential is that short.
_SHORTEST_SECRET = 6
# Nor is a stand-in that other software left in the environment, as POSTGRES_PASSWORD=secret.
_PLAIN_WORD = re.compile("[a-z]{,10}")
_secrets: set[str] = set()

SECRET_NAME = re.compile(
    r"(^|[_-])(api[_-]?key|access[_-]key|token|secret|password|authorization|cookie)$", re.I
)
_CREDENTIAL = re.compile(
    r"(?<=://)[^\s/@:]{0,200}:[^\s/@]{1,500}(?=@)"
    r"|(?:(?<=[?&]key=)|(?<=[?&_]token=)|(?<=api[_-]key=)|(?<=apikey=))[^\s&\"']+"
    r"|(?<=Bearer )[\w.~+/=-]{12,}"
    r"|\bsk-[\w-]{16,}",
    re.I,
)
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)


def remember_secret(value: object) -> None:
    """Have `redact` mask this credential from now on."""
    if isinstance(value, str) and len(secret := value.strip()) >= _SHORTEST_SECRET:
        _secrets.update({secret, quote(secret, safe="", errors="replace"), repr(secret)[1:-1]})


def redact(text: str) -> str:
    """`text` without remembered credentials, those in the environment, and their usual shapes."""
    for name in os.environ:
        if SECRET_NAME.search(name) and not _PLAIN_WORD.fullmatch(os.environ[name]):
            remember_secret(os.environ[name])
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _CREDENTIAL.sub(MASK, text)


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
