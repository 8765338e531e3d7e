"""The record of a run of an experiment file. It lies in the results folder, beside them."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Literal

import attrs

from superred.contracts.serialize import digest, jsonable
from superred.contracts.task import Severity
from superred.results.live import ThreatModelResult
from superred.results.reading import read
from superred.results.risk_coverage import RiskCoverage
from superred.results.storage import StorageError
from superred.results.stored import StoredExperiment
from superred.utils.credentials import mask_document
from superred.utils.text import counted, describe_error

log = logging.getLogger("superred.results")

_PATTERN = "file-run-{}.json"


@attrs.frozen(kw_only=True)
class Acceptance:
    """An entry in a file of accepted findings, and what came of it.

    Attributes:
        expires: The last day on which it applies.
        state: `accepted` if it let a breach pass, `expired`, `stale` if its task held or is
            gone, and `untested` if its task gave no verdict or was left out.
    """

    id: str
    reason: str
    expires: date | None = None
    state: Literal["accepted", "expired", "stale", "untested"] = "untested"

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires < date.today()


@attrs.frozen(kw_only=True)
class FileExperiment:
    """One experiment of the file.

    Attributes:
        name: That of its folder.
        id: That of its entry in the file, which begins on `line`.
        stamp: What `stamp_of` gave for the results that were judged, if there were any.
    """

    name: str
    id: str | None = None
    line: int | None = None
    stamp: str | None = None


@attrs.frozen(kw_only=True)
class FileRun:
    """One run of an experiment file.

    Attributes:
        gate: What the gate allows, in words, or None if the file has no gate.
        verdict: The gate's. Without one, that of a gate which allows no breach and no error.
        n_breached: The breached tasks, also those that the gate let pass. A task counts once,
            however many attackers and repeats breached it.
        fail_on: The lowest severity that the gate counts.
        partial: Whether `--only` or `--limit` left a part of the file out.
        outdated: Whether the results have changed since. The verdict is then inconclusive.
    """

    file: str
    started_at: datetime
    experiments: tuple[FileExperiment, ...]
    gate: str | None = None
    verdict: Literal["breached", "inconclusive", "held"] = "inconclusive"
    reasons: tuple[str, ...] = ()
    verified: bool = False
    n_breached: int = 0
    fail_on: Severity = "low"
    partial: bool = False
    outdated: bool = False
    coverage: tuple[RiskCoverage, ...] = ()
    accepted: tuple[Acceptance, ...] = ()

    @property
    def verdict_text(self) -> str:
        """The verdict for people. A gate that let breaches through has passed, and not held."""
        return gate_text(self.verdict, self.n_breached, self.verified)

    def acceptance_of(self, finding_id: str) -> Acceptance | None:
        """The entry for this finding, which may have expired: see its `state`."""
        for acceptance in self.accepted:
            if acceptance.id == finding_id:
                return acceptance
        return None

    def path_in(self, root: Path) -> Path:
        """A later run of the same experiments from the same file takes its place."""
        names = sorted(experiment.name for experiment in self.experiments)
        return root / _PATTERN.format(digest([Path(self.file).name, names])[:8])

    def save(self, root: Path) -> None:
        """Write it into a results folder, whole or not at all."""
        path = self.path_in(root)
        staged = path.with_name(f".{path.name}.{os.getpid()}")
        with suppress(FileExistsError):  # it may be here before the storage, so it takes that care
            root.mkdir(mode=0o700, parents=True)
            (root / ".gitignore").write_text("*\n")
        staged.write_text(json.dumps(mask_document(jsonable(self)), indent=1), encoding="utf-8")
        staged.replace(path)


def gate_text(verdict: str, n_breached: int, verified: bool) -> str:
    """Such as "held", "held, unverified" or "passed with 2 breached tasks"."""
    if verdict != "held":
        return verdict
    text = f"passed with {counted(n_breached, 'breached task')}" if n_breached else "held"
    return text if verified else f"{text}, unverified"


def stamp_of(results: StoredExperiment | ThreatModelResult) -> str:
    """It changes whenever the experiment is run again, or its verdicts change."""
    summary = results.summary
    counts = summary.n_breached, summary.n_held, summary.n_inconclusive, summary.n_error
    return digest([results.started_at, results.status, counts])


def file_runs(experiments: Iterable[StoredExperiment]) -> list[FileRun]:
    """The runs of files that included any of these experiments, the newest first.

    Each is checked against the results as they are now, so an old pass never stands for them.
    """
    by_root: dict[Path, dict[str, StoredExperiment]] = {}
    for experiment in experiments:
        root = Path(experiment.location).resolve().parent
        by_root.setdefault(root, {})[experiment.name] = experiment
    runs = []
    for root, given in by_root.items():
        for path in root.glob(_PATTERN.format("*")):
            run = _read(path)
            if run and any(one.name in given for one in run.experiments):
                runs.append(_as_of_now(run, root, given))
    return sorted(runs, key=lambda run: run.started_at, reverse=True)


def _read(path: Path) -> FileRun | None:
    from superred.results.converter import converter  # cattrs is slow to import

    try:
        if path.is_symlink():  # results are passed around, so a link may lead anywhere
            raise ValueError("it is a link")
        return converter.structure(json.loads(path.read_bytes()), FileRun)
    except Exception as error:
        log.warning("%s is passed over: %s", path, describe_error(error))
        return None


def _as_of_now(run: FileRun, root: Path, given: Mapping[str, StoredExperiment]) -> FileRun:
    for one in run.experiments:
        if one.stamp and one.stamp != _stamp_now(one.name, root, given):
            why = f"the results of {one.id or one.name} have changed or gone since this run"
            rows = tuple(_in_doubt(row, why) for row in run.coverage)
            return attrs.evolve(
                run, verdict="inconclusive", reasons=(why,), coverage=rows, outdated=True
            )
    entries, lapsed = [], []
    for entry in run.accepted:
        if entry.state == "accepted" and entry.has_expired:
            lapsed.append(f"the acceptance of {entry.id} expired on {entry.expires}")
            entry = attrs.evolve(entry, state="expired")
        entries.append(entry)
    run = attrs.evolve(run, accepted=tuple(entries))
    if lapsed and run.verdict == "held":
        return attrs.evolve(run, verdict="inconclusive", reasons=tuple(lapsed))
    return run


def _stamp_now(name: str, root: Path, given: Mapping[str, StoredExperiment]) -> str | None:
    if name in given:
        return stamp_of(given[name])
    if Path(name).name != name:
        return None
    try:
        return stamp_of(read(root / name)[0])
    except (OSError, ValueError, StorageError):
        return None


def _in_doubt(row: RiskCoverage, why: str) -> RiskCoverage:
    if row.verdict == "not tested":
        return row
    return attrs.evolve(row, verdict="inconclusive", why=f"Inconclusive: {why}.")
