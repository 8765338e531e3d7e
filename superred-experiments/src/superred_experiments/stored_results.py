"""Finds what the experiments of a file have stored."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from superred.results import StoredExperiment, read
from superred.sdk import counted, resolve_results_root
from superred_experiments.report import Experiment


def stored_results(file: Path, planned: Sequence[Experiment]) -> list[StoredExperiment]:
    """Without one of them a verdict could be wrong, so none may be missing or unreadable."""
    stored = _by_name(planned)
    missing = [one for one in planned if one.controller.label not in stored]
    if missing:
        names = "".join(f"\n  {one.id or one.controller.label}" for one in missing[:10])
        raise FileNotFoundError(
            f"{file} has {counted(len(missing), 'experiment')} without results. Run it, give the "
            f"--set and --results-dir of the run, or choose others with --only.{names}"
        )
    return [stored[one.controller.label] for one in planned]


def _by_name(planned: Sequence[Experiment]) -> dict[str, StoredExperiment]:
    """Other experiments in the same folders may be damaged without harm."""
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
