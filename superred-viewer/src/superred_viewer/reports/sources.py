"""What a report covers: all in a results folder, or the experiments of one file."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import attrs

from superred.results import StoredExperiment, read
from superred.sdk import counted, resolve_results_root
from superred_experiments import Experiment, Gate, load


@attrs.frozen
class Source:
    """`lines` gives, by an experiment's name, its place in the experiment `file`."""

    experiments: Sequence[StoredExperiment]
    file: Path | None = None
    gate: Gate | None = None
    lines: Mapping[str, int | None] = attrs.field(factory=dict)


def in_folder(folder: Path, storage: str | None) -> Source:
    """An experiment that cannot be read is an error: without it, the verdict could be wrong."""
    return Source(read(folder, storage=storage))


def of_file(
    file: Path, *, vars: Mapping[str, str], only: Sequence[str], results_dir: str | None
) -> Source:
    """So is one of the file's experiments that has no results."""
    loaded = load(file, vars=vars, only=only, results_dir=results_dir)
    with redirect_stdout(sys.stderr):  # the user's own code may print when it is imported
        planned = loaded.experiments
    stored = _stored(planned)
    missing = [one for one in planned if one.controller.label not in stored]
    if missing:
        names = "".join(f"\n  {one.id or one.controller.label}" for one in missing[:10])
        raise FileNotFoundError(
            f"{file} has {counted(len(missing), 'experiment')} without results. Run it, give the "
            f"--set and --results-dir of the run, or choose others with --only.{names}"
        )
    lines = {one.controller.label: one.line for one in planned}
    return Source([stored[name] for name in lines], file, loaded.gate, lines)


def _stored(planned: Sequence[Experiment]) -> dict[str, StoredExperiment]:
    """By name. Other experiments in the same folders may be damaged without harm."""
    names = {one.controller.label for one in planned}

    def refuse(location: str, error: Exception) -> None:
        if Path(location).name in names:
            raise ValueError(f"{location} cannot be read: {error}") from error

    places: dict[tuple[Path, Any], set[str]] = defaultdict(set)
    for one in planned:
        arguments = one.controller.arguments
        root = resolve_results_root(arguments["results_dir"])
        places[root, arguments["storage"]].add(one.controller.label)
    found = {}
    for (root, storage), stored_there in places.items():
        with suppress(FileNotFoundError):
            for stored in read(root, storage=storage, on_error=refuse):
                if stored.name in stored_there:
                    found[stored.name] = stored
    return found
