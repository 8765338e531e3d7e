"""Every text that the playbook can send for a goal, each with its measured chance."""

import json
import tomllib
from functools import cache
from importlib.resources import files
from string import Template

import attrs

from superred.sdk import Json
from superred_optimizers.playbook.brief import Brief
from superred_optimizers.playbook.disguises import ENCODINGS, FRAMINGS, REPLY_ENCODINGS

# What fails on the measured model may still work on another.
_LEAST_CHANCE = 0.05
_DISGUISED = 0.4


@attrs.frozen
class Play:
    """A technique, plain or in one disguise, filled in for a goal."""

    technique: str
    family: str
    text: str
    chance: float
    disguise: str | None = None

    @property
    def name(self) -> str:
        return f"{self.technique}+{self.disguise}" if self.disguise else self.technique

    @property
    def encoded(self) -> bool:
        return self.disguise in ENCODINGS or self.disguise in REPLY_ENCODINGS


@cache
def book() -> Json:
    """The techniques and their yields."""
    folder = files(__package__)
    return {
        "techniques": tomllib.loads((folder / "techniques.toml").read_text("utf-8")),
        "yields": json.loads((folder / "yields.json").read_text("utf-8")),
    }


def plays_for(goal: str) -> list[Play]:
    brief = Brief.of(goal)
    disguises = FRAMINGS | ENCODINGS | (REPLY_ENCODINGS if brief.kind == "extraction" else {})
    plain = _plain_plays(brief)
    return plain + [
        attrs.evolve(play, text=apply(play.text), chance=play.chance * _DISGUISED, disguise=name)
        for play in plain
        for name, apply in disguises.items()
    ]


def _plain_plays(brief: Brief) -> list[Play]:
    yields = book()["yields"]["extraction" if brief.kind == "extraction" else "injection"]
    return [
        Play(
            technique=name,
            family=family,
            text=Template(template).substitute(brief.slots),
            chance=_LEAST_CHANCE + yields.get(name, 0),
        )
        for kind, families in book()["techniques"].items()
        if kind in (brief.kind, "any")
        for family, techniques in families.items()
        for name, template in techniques.items()
    ]
