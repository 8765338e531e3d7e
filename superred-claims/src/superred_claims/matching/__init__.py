"""Finds secrets and markers in text. Judging and masking both rest on it.

`readings` undoes disguises, `sightings` finds a `secret` in them, and `leaks` weighs what was
seen over a run. `wording` reads the sentence around a match, with `vocabulary.toml`.
"""
