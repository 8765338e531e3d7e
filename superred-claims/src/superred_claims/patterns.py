"""Users' regular expressions, which must not be able to hang an experiment."""

from superred_claims.matching.words import Span

_MOST_SECONDS = 10


class SlowPatternError(ValueError):
    """A regular expression backtracks without end."""


def matches(pattern: str, text: str) -> list[Span]:
    """Where `pattern` matches. Call it in a thread: other threads go on meanwhile."""
    import regex

    try:
        found = regex.finditer(pattern, text, timeout=_MOST_SECONDS, concurrent=True)
        return [match.span() for match in found]
    except TimeoutError:
        raise SlowPatternError(
            f"The pattern {pattern!r} timed out after {_MOST_SECONDS} s on a text of {len(text):,} "
            "characters. Rewrite it without a repeat inside a repeat, such as (a+)+"
        ) from None
