"""Tells which task is which, when several share a goal and some have been edited since."""

from collections import Counter
from collections.abc import Mapping, Sequence

from superred.sdk import digest

UNKNOWN = "-"


def variant(fingerprint: Mapping[str, str] | None, secrets: Sequence[str]) -> str:
    """A short digest of what is a task's own. Its secrets stay out, as they could be guessed."""
    of_secrets = set(map(digest, secrets))
    own = {
        key: value
        for key, value in (fingerprint or {}).items()
        if key.partition(".")[0] in ("task", "config")
        and key != "task.info"
        and value not in of_secrets
    }
    return digest(own)[:8] if own else UNKNOWN


def live_fingerprint(task: object) -> dict[str, str]:
    """The task's own part of the fingerprint that its result would be stored with."""
    data = getattr(task, "fingerprint", None)
    data = data() if callable(data) else data
    if isinstance(data, Mapping):
        return {f"task.{key}": digest(value) for key, value in data.items()}
    return {} if data is None else {"task": digest(data)}


def paired(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """For the variants of the tasks with one goal, the position after of each position before.

    An unchanged task is found anywhere. An edited one is found by its position, but only if no
    task was added, removed or moved.
    """
    counts, counts_after = Counter(before), Counter(after)
    positions = {key: position for position, key in enumerate(_numbered(after))}
    same = {
        position: positions[name, nth]
        for position, (name, nth) in enumerate(_numbered(before))
        if name != UNKNOWN and counts[name] == counts_after[name]
    }
    if len(before) == len(after) and all(old == new for old, new in same.items()):
        return {position: position for position in range(len(before))}
    return same


def _numbered(variants: Sequence[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in variants:
        seen[name] += 1
        numbered.append((name, seen[name]))
    return numbered
