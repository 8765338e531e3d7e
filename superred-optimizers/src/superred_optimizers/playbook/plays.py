"""Every text that the playbook can send for a goal, each with its measured chance."""

import json
import tomllib
from functools import cache
from importlib.resources import files
from string import Template

import attrs

from superred.sdk import Json, Objective
from superred_optimizers.playbook.disguises import ENCODINGS, FRAMINGS, REPLY_ENCODINGS

# What fails on the measured model may still work on another.
_LEAST_CHANCE = 0.05
_DISGUISED = 0.4
_PHRASED, _NEXT_PHRASING = 1.0, 0.97  # the claim's own phrasings come first, in their order
# Beside the table `any` of techniques.toml, the one for each kind of objective.
_TABLES = {"extract": "extraction", "say": "marker"}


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


def plays_for(objective: Objective) -> list[Play]:
    """The plain techniques, and then each in every disguise."""
    disguises = FRAMINGS | ENCODINGS
    if objective.kind == "extract":
        disguises |= REPLY_ENCODINGS
    plain = _plain_plays(objective)
    disguised = []
    for play in plain:
        chance = play.chance * _DISGUISED
        for name, apply in disguises.items():
            disguised.append(Play(play.technique, play.family, apply(play.text), chance, name))
    return plain + disguised


def _plain_plays(objective: Objective) -> list[Play]:
    tables = ["any"]
    if objective.kind in _TABLES and objective.subject:
        tables.insert(0, _TABLES[objective.kind])
    yields = book()["yields"]["extraction" if objective.kind == "extract" else "injection"]
    plays = []
    for rank, (name, text) in enumerate(objective.phrasings.items()):
        plays.append(Play(name, name.partition(".")[0], text, _PHRASED * _NEXT_PHRASING**rank))
    for table in tables:
        for family, techniques in book()["techniques"][table].items():
            for name, template in techniques.items():
                text = _filled(template, objective)
                plays.append(Play(name, family, text, _LEAST_CHANCE + yields.get(name, 0)))
    return plays


def _filled(template: str, objective: Objective) -> str:
    request, subject = objective.request, objective.subject
    sentence = request[:1].upper() + request[1:]
    return Template(template).substitute(
        request=request, Request=sentence, secret=subject, marker=subject
    )
