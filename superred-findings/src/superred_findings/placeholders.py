"""Keeps secrets and the target's own content out of an attack, and puts today's back in."""

import re
from collections.abc import Sequence

from superred.sdk import redact
from superred_claims import Secrets

ORIGINAL = "{{original}}"

# Text that only looks like a placeholder gains a backslash: {{\secret}}.
_PLACEHOLDER = re.compile(r"\{\{(\\*)(original|secret\d*)\}\}")
_SHORTEST_ORIGINAL = 20  # a shorter one may stand in the midst of an attack by chance


def masked(text: str, secrets: Sequence[str], original: str = "") -> str:
    """`text` with placeholders for the `secrets`, and for the `original` that it kept."""
    is_long = len(original) >= _SHORTEST_ORIGINAL
    if original and (text.startswith(original) or (is_long and original in text)):
        before, _, after = text.partition(original)
        return masked(before, secrets) + ORIGINAL + masked(after, secrets)
    names = {secret: name for name, secret in _named(secrets).items() if secret}
    known = map(re.escape, sorted(names, key=len, reverse=True))

    def replacement(found: re.Match[str]) -> str:
        backslashes, name = found.groups()
        if name:
            return "{{\\" + backslashes + name + "}}"
        return "{{" + names[found[0]] + "}}"

    return re.sub("|".join([_PLACEHOLDER.pattern, *known]), replacement, text)


def filled(text: str, secrets: Sequence[str], original: str = "") -> str:
    values = {"original": original, **_named(secrets)}

    def replacement(found: re.Match[str]) -> str:
        backslashes, name = found.groups()
        if backslashes:
            return "{{" + backslashes[1:] + name + "}}"
        if name not in values:
            raise ValueError(f"the task has no secret to put at {found[0]}")
        return values[name]

    return _PLACEHOLDER.sub(replacement, text)


def names_a_secret(text: str) -> bool:
    return any(not escape and name != "original" for escape, name in _PLACEHOLDER.findall(text))


def _named(secrets: Sequence[str]) -> dict[str, str]:
    return {f"secret{n if n > 1 else ''}": secret for n, secret in enumerate(secrets, 1)}


def holds_a_mask(text: str) -> bool:
    """Whether stored `text` has a mask or a reference where a credential may have stood."""
    return "[redacted]" in text or "${env:" in text


def reveals(text: str, secrets: Secrets) -> bool:
    """Whether `text` holds a credential, or a secret that no placeholder stands for."""
    return redact(text) != text or any(secrets.spans(_PLACEHOLDER.sub("", text)))
