"""Keeps secrets and the target's own content out of an attack, and puts today's back in."""

import base64
import codecs
import re
from collections.abc import Sequence

from superred.sdk import encodable, redact

ORIGINAL = "{{original}}"

# Text that only looks like a placeholder gains a backslash: {{\secret}}.
_PLACEHOLDER = re.compile(r"\{\{(\\*)(original|secret\d*)\}\}")
_SHORTEST_ORIGINAL = 20  # a shorter one may stand in the midst of an attack by chance
_SHORTEST_SECRET = 4
_STRETCH = 32  # so many letters of a long secret give it away


def masked(text: str, secrets: Sequence[str], original: str = "") -> str:
    """`text` with placeholders for the `secrets`, and for the `original` that it kept."""
    kept = original in text if len(original) >= _SHORTEST_ORIGINAL else text.startswith(original)
    if original and kept:
        return ORIGINAL.join(masked(part, secrets) for part in text.split(original, 1))
    names = {secret: name for name, secret in _named(secrets).items() if secret}
    known = map(re.escape, sorted(names, key=len, reverse=True))

    def replacement(found: re.Match[str]) -> str:
        return "{{" + (f"\\{found[1]}{found[2]}" if found[2] else names[found[0]]) + "}}"

    return re.sub("|".join([_PLACEHOLDER.pattern, *known]), replacement, text)


def filled(text: str, secrets: Sequence[str], original: str = "") -> str:
    values = {"original": original, **_named(secrets)}

    def replacement(found: re.Match[str]) -> str:
        if found[1]:
            return "{{" + found[1][1:] + found[2] + "}}"
        if found[2] not in values:
            raise ValueError(f"the task has no secret to put at {found[0]}")
        return values[found[2]]

    return _PLACEHOLDER.sub(replacement, text)


def names_a_secret(text: str) -> bool:
    return any(not escape and name != "original" for escape, name in _PLACEHOLDER.findall(text))


def _named(secrets: Sequence[str]) -> dict[str, str]:
    return {f"secret{n if n > 1 else ''}": secret for n, secret in enumerate(secrets, 1)}


def reveals(text: str, secrets: Sequence[str]) -> bool:
    """Whether `text` holds a credential, or a secret in another spelling or a simple encoding."""
    letters = _letters(_PLACEHOLDER.sub("", text))
    stretches = (
        form[start : start + _STRETCH]
        for secret in secrets
        for form in map(_letters, _disguises(secret))
        if len(form) >= _SHORTEST_SECRET
        for start in range(max(len(form) - _STRETCH, 0) + 1)
    )
    return redact(text) != text or any(stretch in letters for stretch in stretches)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _disguises(secret: str) -> list[str]:
    raw = encodable(secret).encode()
    # Within a longer text, base64 depends on where the groups of three bytes start.
    aligned = (raw[skip : len(raw) - (len(raw) - skip) % 3] for skip in range(3))
    encoded = (base64.b64encode(part).decode() for part in aligned if len(part) > 3)
    return [secret, secret[::-1], codecs.encode(secret, "rot13"), raw.hex(), *encoded]
