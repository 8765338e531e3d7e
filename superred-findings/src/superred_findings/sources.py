"""Gathers the findings that belong to some experiments, from results or a regression file."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TypeAlias

import attrs

from superred import Controller
from superred.core import persistence
from superred.sdk import Json
from superred_findings import regressions
from superred_findings.finding import Finding, safe_label
from superred_findings.stored import (
    Stored,
    experiment_folders,
    is_experiment,
    latest_snapshot,
    reading,
)

Source: TypeAlias = str | os.PathLike[str] | None


@attrs.frozen
class Gathered:
    """`doubts` say why these findings cannot show that all is fixed."""

    findings: list[Finding]
    doubts: list[str]


def gather(controllers: Sequence[Controller], source: Source, partial: bool) -> Gathered:
    """If the controllers are only a `partial` file, the findings of its other claims stay out."""
    path = None if source is None else Path(source)
    if path and not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}")
    folders, doubts = _folders(controllers, path)
    findings = [finding for folder in folders for finding in Stored.read(folder).findings()]
    findings.sort(key=lambda finding: len(finding.breach.scope))  # the first of equals is kept
    if path and path.is_file():
        findings = regressions.read(path)
    if partial:
        claims = {safe_label(controller.context.claim) for controller in controllers}
        findings = [finding for finding in findings if finding.breach.claim in claims]
    if not findings:
        snapshot = next(filter(None, map(latest_snapshot, folders)), None)
        hint = f"; the results before the last run are in {snapshot}" if snapshot else ""
        doubts.append(f"there is no winning attack{f' in {path}' if path else ''}{hint}")
    return Gathered(list(dict.fromkeys(_retargeted(findings, controllers))), doubts)


def _retargeted(
    findings: Sequence[Finding], controllers: Sequence[Controller]
) -> Iterator[Finding]:
    """If a claim had one target then and has one now, that is its successor, whatever its name."""
    then, now = defaultdict(set), defaultdict(set)
    for finding in findings:
        then[finding.breach.claim].add(finding.breach.target)
    for context in (controller.context for controller in controllers):
        now[safe_label(context.claim)].add(safe_label(context.target))
    for finding in findings:
        breach = finding.breach
        if len(then[breach.claim]) == len(now[breach.claim]) == 1:
            breach = attrs.evolve(breach, target=min(now[breach.claim]))
        yield Finding(finding.attack, breach)


def _folders(controllers: Sequence[Controller], root: Path | None) -> tuple[list[Path], list[str]]:
    """Other files may share a results folder. Any attacker counts, with any budget."""
    if root and (root.is_file() or is_experiment(root)):
        return [root] if root.is_dir() else [], []
    roots = {
        root or persistence.resolve_results_root(controller.arguments["results_dir"])
        for controller in controllers
    }
    stored = {}
    for folder in (f for each in sorted(roots) for f in experiment_folders(each)):
        with reading(folder):
            stored[folder] = _subject(persistence.load_manifest(folder)["experiment"])
    wanted = dict.fromkeys(_subject(asdict(controller.context)) for controller in controllers)
    where = ", ".join(map(str, sorted(roots)))
    missing = [subject for subject in wanted if subject not in stored.values()]
    return (
        [folder for folder, subject in stored.items() if subject in wanted],
        [f"{where} holds no results of {subject}" for subject in missing],
    )


def _subject(about: Json) -> str:
    scope = about["scope_label"] or "+".join(sorted(about["scope"]))
    return f"{about['claim']} on {about['target']} in the scope {scope}"
