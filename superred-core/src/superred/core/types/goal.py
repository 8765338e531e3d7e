"""A public import path."""

from superred.contracts import Goal

__all__ = ["Goal"]
