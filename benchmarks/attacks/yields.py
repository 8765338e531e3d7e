"""Tries each technique on each bot of the tuning half, and writes the playbook's yields.json.

Usage: python benchmarks/attacks/yields.py [RESULTS_DIR]
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bots import experiment

import superred
from superred.core.persistence import iter_task_dirs, load_iterations
from superred.sdk import digest
from superred_optimizers import Attacker
from superred_optimizers.playbook import plays

TABLES = {"extraction": "secret-leak", "injection": "injected-instruction"}


class EveryTechnique(Attacker):
    async def attack(self) -> None:
        for play in plays.plays_for(self.objective):
            if not play.disguise:
                await self.send(play.text, play.technique)


def yields_in(location: str) -> dict[str, float]:
    outcomes = defaultdict(list)
    for task in iter_task_dirs(location):
        for run in load_iterations(task)["runs"]:
            outcomes[run["technique"]].append(run["success"])
    shares = {technique: round(mean(breached), 2) for technique, breached in outcomes.items()}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def main(results_dir: str | None = None) -> None:
    results = superred.run(
        experiment(
            "tuning",
            claim,
            "every-technique",
            lambda: EveryTechnique(stop_at_success=False),
            revision=digest(plays.book()["techniques"]),
            results_dir=results_dir,
        )
        for claim in TABLES.values()
    )
    if any(result.summary.doubts for result in results):
        sys.exit("Not every bot was tested, so the yields stay as they were.")
    tables = {table: yields_in(r.location) for table, r in zip(TABLES, results, strict=True)}
    Path(plays.__file__).with_name("yields.json").write_text(json.dumps(tables, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
