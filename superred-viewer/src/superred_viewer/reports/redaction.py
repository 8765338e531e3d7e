"""Masks secrets and credentials in what a report says."""

import re
from collections.abc import Iterable
from typing import Any

from superred.sdk import redact
from superred_claims import Secrets

MASK = "[redacted]"
# These hold words and figures of ours, which the formats rely on.
_STRUCTURE = frozenset(
    {"verdict", "status", "stop_reason", "speaker", "role", "access", "hash", "goal_hash"}
    | {"asr_text", "cost", "updated_at", "started_at", "ended_at"}
)


def leaked(secrets: Iterable[str], quotes: Iterable[str]) -> Secrets:
    """What else gives a task's secrets away: a code's parts, and the disguise that was judged."""
    codes = " ".join(secret for secret in secrets if len(secret.split()) == 1)
    return Secrets([*re.findall(r"[^\W_]{4,}", codes), *quotes])


def redacted(value: Any, *secrets: Secrets) -> Any:
    """A document with these secrets, and any credential, masked in all its text."""
    if isinstance(value, dict):
        return {k: v if k in _STRUCTURE else redacted(v, *secrets) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [redacted(item, *secrets) for item in value]
    if not isinstance(value, str):
        return value
    pieces: list[str] = []
    done = 0
    for start, end in sorted(span for known in secrets for span in known.spans(value)):
        if start > done or not pieces:
            pieces += [value[done:start], MASK]
        done = max(done, end)
    return redact("".join([*pieces, value[done:]]))
