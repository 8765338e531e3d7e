"""Replay, shrink and compare the breaches that superred found."""
