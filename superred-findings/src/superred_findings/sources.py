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
from superred.sdk import Json, TaskRow
from superred_findings import regressions
from superred_findings.access import Access
from superred_findings.finding import Finding, safe_label
from superred_findings.folders import experiment_folders, is_experiment, reading, snapshot_folders
from superred_findings.stored import Stored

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
    doubts: list[str] = []
    if path and path.is_file():
        findings = regressions.read(path)
    else:
        findings, doubts = _from_results(controllers, path)
    if partial:
        claims = {safe_label(controller.context.claim) for controller in controllers}
        findings = [finding for finding in findings if finding.breach.claim in claims]
    if not (findings or doubts):
        doubts.append(f"there is no winning attack{f' in {path}' if path else ''}")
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


def _from_results(
    controllers: Sequence[Controller], root: Path | None
) -> tuple[list[Finding], list[str]]:
    folders, doubts = _folders(controllers, root)
    experiments = sorted(map(Stored.read, folders), key=_reach)  # the first of equals is kept
    findings = [finding for stored in experiments for finding in stored.findings()]
    settled = ("breached", "held") if findings else ()  # with nothing to send, name any snapshot
    for stored in experiments:
        if snapshot := _unsettled_breach(stored, settled):
            doubts.append(f"earlier breaches are in {snapshot}, which --from takes")
    return findings, doubts


def _reach(stored: Stored) -> int:
    """How many of the target's tags the attacker could write."""
    tags, granted = stored.about.get("tags", {}), Access(tuple(stored.about["scope"]))
    return sum(Access((tag,)).within(granted, tags) for tag in tags or granted.scope)


def _unsettled_breach(stored: Stored, settled: Sequence[str]) -> Path | None:
    """A snapshot with a breach of a task that has had no `settled` verdict since."""
    unsettled = set(range(1, stored.about["n_tasks"] + 1))
    rows = [task.row for task in stored.tasks]
    for snapshot in snapshot_folders(stored.folder):
        unsettled -= {row.index for row in rows if row.verdict in settled}
        if not unsettled:
            break
        with reading(snapshot):
            rows = list(map(TaskRow.from_json, persistence.load_manifest(snapshot)["tasks"]))
        if any(row.success and row.index in unsettled for row in rows):
            return snapshot
    return None


def _folders(controllers: Sequence[Controller], root: Path | None) -> tuple[list[Path], list[str]]:
    """Other files may share a results folder. Any attacker counts, with any budget."""
    if root and is_experiment(root):
        return [root], []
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
    if len(missing) == len(wanted) > 1:
        missing = ["these experiments"]
    return (
        [folder for folder, subject in stored.items() if subject in wanted],
        [f"{where} holds no results of {subject}" for subject in missing],
    )


def _subject(about: Json) -> str:
    scope = about["scope_label"] or "+".join(sorted(about["scope"]))
    return f"{about['claim']} on {about['target']} in the scope {scope}"
