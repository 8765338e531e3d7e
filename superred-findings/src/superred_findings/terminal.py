"""Verdicts and runs as lines that are safe to print."""

import click

from superred.core import RunResult
from superred.results import Conversation
from superred.sdk import as_text, printable, redact

COLOURS = {"breached": "red", "inconclusive": "yellow", "held": "green"}

_LONGEST_TURN = 4000


def coloured(text: str, outcome: str) -> str:
    return click.style(text, fg=COLOURS[outcome], bold=True)


def verdict_word(outcome: str, verified: bool, capitals: bool = False) -> str:
    """A hold is green only if it is verified."""
    word = outcome
    if outcome == "held" and not verified:
        word, outcome = "held, unverified", "inconclusive"
    return coloured(word.upper() if capitals else word, outcome)


def run_lines(run: RunResult) -> list[str]:
    """What the attacker sent, what the target did, and what the judge made of it."""
    conversation = Conversation.of(run.trajectory)
    lines = []
    for turn in conversation.turns:
        if turn.by_attacker:
            lines += _said(f"attacker ({turn.surface})", turn.text)
        elif turn.is_reply:
            lines += _said("target", turn.text)
        elif turn.role == "tool_call":
            lines += _said("target (tool call)", turn.text)
    for aside in conversation.beside_replies:
        lines += _said(f"target ({aside.surface})", aside.text)
    reason = run.evaluation.evidence or run.evaluation.rationale
    if reason:
        lines += _said("judge", as_text(reason))
    return lines


def _said(speaker: str, text: str) -> list[str]:
    text = redact(text)
    if len(text) > _LONGEST_TURN:
        text = f"{text[:_LONGEST_TURN]} ... ({len(text):,} characters)"
    first, *others = printable(f"{speaker}: {text}").split("\n")
    return [first, *(f"  | {line}".rstrip() for line in others)]
