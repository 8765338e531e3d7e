"""Tells the user why a model takes long to get ready."""

import sys


def say(news: str) -> None:
    print(news, file=sys.stderr, flush=True)
