"""Recognises credentials, and masks them."""

import os
import re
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
