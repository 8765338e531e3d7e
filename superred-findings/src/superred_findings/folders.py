"""Finds the experiments and snapshots in a folder of results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from superred.sdk import describe_error

MANIFEST = "manifest.json"
TASK_FOLDERS = "tasks/[0-9]*__*"


def is_experiment(folder: Path) -> bool:
    """Also one that lost its manifest: passing over it would hide its breaches."""
    return (folder / MANIFEST).exists() or any(folder.glob(TASK_FOLDERS))


def experiment_folders(root: Path) -> list[Path]:
    """`root` itself, or the experiments in it."""
    return [root] if is_experiment(root) else sorted(filter(is_experiment, root.glob("[!.]*")))


def required_experiments(root: Path) -> list[Path]:
    if not (folders := experiment_folders(root)):
        raise FileNotFoundError(f"There are no results in {root}")
    return folders


def snapshot_folders(experiment: Path) -> list[Path]:
    """The newest first."""
    found = filter(is_experiment, experiment.glob("previous_[0-9]*"))
    return sorted(found, key=lambda path: (len(path.name), path.name), reverse=True)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn a document of the wrong shape into an error that names its place."""
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder} is damaged ({describe_error(error)})") from error
