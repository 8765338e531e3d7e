"""Keeps a root's list of experiments current, without parsing or encoding all for each change."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs
from filelock import FileLock

from superred.sdk import SCHEMA_VERSION, Json
from superred_storage_v4 import files, layout, reader

_turn = threading.RLock()  # threads would otherwise poll for the lock file


@attrs.define
class _Written:
    """The last index that this process wrote, and its encoded entries by folder."""

    content: bytes | None = None
    entries: dict[str, bytes] = attrs.field(factory=dict)


_last = _Written()


@contextmanager
def locked(root: Path) -> Iterator[None]:
    with _turn, FileLock(root / layout.INDEX_LOCK):
        yield


def refuse_newer(root: Path) -> None:
    if not _is_as_written(root):
        reader.refuse_newer(root / layout.INDEX)


def update(experiment: Path, manifest: Json) -> None:
    root = experiment.parent
    with locked(root):
        entries = current_entries(root)
        entries[experiment.name] = files.encoded(reader.index_entry(experiment, manifest))
        write(root, entries)


def current_entries(root: Path) -> dict[str, bytes]:
    """One for each experiment that is there. The caller holds the lock."""
    if not _is_as_written(root):
        listed = reader.read_index(root)["experiments"]
        return {entry["dir"]: files.encoded(entry) for entry in listed}
    entries = {}
    for name in os.listdir(root):  # noqa: PTH208 - Path is slow
        if name in _last.entries:
            entries[name] = _last.entries[name]
        elif entry := reader.entry_from_manifest(root / name):
            entries[name] = files.encoded(entry)
    return entries


def write(root: Path, entries: dict[str, bytes]) -> None:
    """The caller holds the lock."""
    listed = b", ".join(entries[name] for name in sorted(entries))
    content = b'{"schema_version": %d, "experiments": [%b]}' % (SCHEMA_VERSION, listed)
    staged = root / f".{layout.INDEX}"
    files.write_bytes(staged, content)
    staged.replace(root / layout.INDEX)
    _last.content, _last.entries = content, entries


def _is_as_written(root: Path) -> bool:
    with _turn, suppress(FileNotFoundError):
        return (root / layout.INDEX).read_bytes() == _last.content
    return False
