"""Verdicts on a terminal."""

import click

COLOURS = {"breached": "red", "inconclusive": "yellow", "held": "green"}


def coloured(text: str, outcome: str) -> str:
    return click.style(text, fg=COLOURS[outcome], bold=True)
