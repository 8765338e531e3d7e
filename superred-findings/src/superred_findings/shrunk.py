"""Looks up what `superred shrink` made of an experiment's winning attacks."""

import re
from collections import defaultdict
from itertools import chain
from pathlib import Path

from superred.results import StoredExperiment, StoredTask
from superred_findings import regressions
from superred_findings.finding import Attack, safe_label, target_label
from superred_findings.placeholders import filled
from superred_findings.task_identity import Repeats, tasks_by_goal


def shrunk_attacks(experiment: StoredExperiment, file: Path) -> dict[int, str]:
    """By task number, the shortest attack in the regression file beside the experiment `file`.

    An attack counts only if it is a part of one that won in these results. Any other may have
    been fixed since it was shrunk.
    """
    path = file.with_suffix(regressions.SUFFIX)
    if not path.is_file():
        return {}
    subject = safe_label(experiment.about.claim), target_label(experiment.about)
    attacks: dict[tuple[str, int], list[Attack]] = defaultdict(list)
    for finding in regressions.read(path):
        breach = finding.breach
        if (breach.claim, breach.target) == subject:
            attacks[breach.goal, breach.task].append(finding.attack)
    shrunk = {}
    for goal, tasks in tasks_by_goal(experiment).items():
        for position, repeats in enumerate(tasks, 1):
            texts = [_text(attack, repeats[0]) for attack in attacks.get((goal, position), ())]
            current = [text for text in texts if _is_part_of_a_win(text, repeats)]
            if current:
                shrunk[repeats[0].number] = min(current, key=len)
    return shrunk


def _text(attack: Attack, task: StoredTask) -> str:
    return "\n\n".join(filled(step.text, task.secrets).strip() for step in attack)


def _is_part_of_a_win(text: str, repeats: Repeats) -> bool:
    for run in chain.from_iterable(task.runs for task in repeats):
        if run.success:
            sent = " ".join(turn.text for turn in run.conversation.attacks)
            remaining = iter(_words(sent))
            if all(word in remaining for word in _words(text)):  # in the same order
                return True
    return False


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
