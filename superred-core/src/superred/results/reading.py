"""Finds stored experiments, in whichever storage they are."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from superred.plugins import Component, component, registry
from superred.results.storage import (
    ExperimentDocuments,
    ReadableStorage,
    StorageError,
    resolve_results_root,
)
from superred.results.tables import Results
from superred.utils.text import describe_error

log = logging.getLogger("superred.results")


def read(
    path: str | os.PathLike[str] | None = None,
    *,
    storage: str | Component | ReadableStorage | None = None,
    on_error: Callable[[str, Exception], None] | None = None,
) -> Results:
    """The experiments at `path`, in the order of their names. Nothing is changed.

    The result is a list. Its method `table` gives flat rows for a data frame.

    Args:
        path: A results folder, one experiment in it, or a snapshot. By default it is
            $SUPERRED_RESULTS_DIR, or else ./superred-results.
        storage: What stored them: a name, a `Component` or the object. By default, each
            installed storage that can be read is asked.
        on_error: Is called with the location of an experiment that cannot be read, and the
            error. That one is then left out. Without it, the error is raised.

    Raises:
        FileNotFoundError: There are no results.
        ValueError: An experiment's manifest is damaged.
        StorageError: A later version of superred stored it.
    """
    from superred.results.converter import experiment_from  # cattrs is slow to import

    root = resolve_results_root(path)
    found = _in_any_storage(root) if storage is None else _readable(storage).stored(root)
    if not found:
        raise FileNotFoundError(f"There are no results in {root}")
    experiments = Results()
    for documents in sorted(found, key=lambda one: one.name):
        try:
            experiments.append(experiment_from(documents))
        except (OSError, ValueError, StorageError) as error:
            if on_error is None:
                raise
            on_error(documents.location, error)
    return experiments


def _readable(choice: Any) -> ReadableStorage:
    if isinstance(choice, str):
        choice = component("storage", choice)
    storage: ReadableStorage = choice.build() if isinstance(choice, Component) else choice
    if not hasattr(storage, "stored"):
        raise ValueError(f"{type(storage).__name__} cannot be read back: it has no method stored")
    return storage


def _in_any_storage(root: Path) -> Sequence[ExperimentDocuments]:
    found: dict[tuple[str, str], ExperimentDocuments] = {}
    for offer in registry().from_plugins("storage"):
        try:
            storage = _readable(offer.name)
        except ValueError:  # it needs parameters, or only writes
            continue
        except Exception as error:
            log.warning("The storage %s is passed over: %s", offer.name, describe_error(error))
            continue
        for documents in storage.stored(root):
            found.setdefault((documents.location, documents.name), documents)
    return list(found.values())
