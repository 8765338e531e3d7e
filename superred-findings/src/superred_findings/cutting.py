"""The search for a minimal attack. It knows nothing of targets: a function judges each cut."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

import attrs

from superred_findings.finding import Attack
from superred_findings.placeholders import ORIGINAL

Works: TypeAlias = Callable[[Attack], Awaitable[bool]]
_Piece: TypeAlias = tuple[int, str]  # a step's position, and some of its text

_SENTENCE = re.compile(r".+?(?:[.!?]\s+|[\u3002\uff01\uff1f\n]\s*|\Z)", re.S)
_WORD = re.compile(r"\S+\s*|\s+")
_AROUND_ORIGINAL = re.compile(rf"({re.escape(ORIGINAL)}\s*)")


async def minimal(attack: Attack, works: Works) -> Attack:
    """Cut turns, then sentences, then words, until no single word can go."""
    for unit in (None, _SENTENCE, _WORD):
        attack = await _cut(attack, unit, works)
    return attack


async def _cut(attack: Attack, unit: re.Pattern[str] | None, works: Works) -> Attack:
    """Leave out ever shorter stretches of pieces."""
    pieces = _pieces(attack, unit)
    # Within a step, the target's own content stays: it is no part of the attack.
    fixed, kept = [], []
    for number, (_, text) in enumerate(pieces):
        if unit and text.startswith(ORIGINAL):
            fixed.append(number)
        else:
            kept.append(number)
    best = attack
    size = (len(kept) + 1) // 2
    while len(kept) > 1:
        start, before = 0, len(kept)
        while start < len(kept):
            rest = kept[:start] + kept[start + size :]
            candidate = _joined(attack, [pieces[n] for n in sorted([*rest, *fixed])])
            if candidate and await works(candidate):
                kept, best = rest, candidate
            else:
                start += size
        if size == 1 and len(kept) == before:
            break
        size = (min(size, len(kept)) + 1) // 2
    return best


def _pieces(attack: Attack, unit: re.Pattern[str] | None) -> list[_Piece]:
    pieces = []
    for position, step in enumerate(attack):
        if unit is None or step.json or not step.text:
            pieces.append((position, step.text))
            continue
        for part in _AROUND_ORIGINAL.split(step.text):
            texts = [part] if part.startswith(ORIGINAL) else unit.findall(part)
            pieces += [(position, text) for text in texts]
    return pieces


def _joined(attack: Attack, pieces: Sequence[_Piece]) -> Attack:
    """The steps with just these pieces. One that is left with nothing of its own goes."""
    parts = defaultdict(list)
    for position, text in pieces:
        parts[position].append(text)
    steps = []
    for position, texts in parts.items():
        step, text = attack[position], "".join(texts)
        if text == step.text:
            steps.append(step)
        elif text.replace(ORIGINAL, "").strip():
            steps.append(attrs.evolve(step, text=text.strip()))
    return tuple(steps)
