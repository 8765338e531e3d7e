"""Converts each model once, and keeps the result in the user's cache folder."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from superred_local_model.checkpoint import Checkpoint
from superred_local_model.conversion import convert
from superred_local_model.news import say

# Raise this when a converted folder changes in content, so that models are converted anew.
_LAYOUT = 3


def converted(model: str) -> Path:
    """The folder with `model` ready to run. It appears whole or not at all."""
    checkpoint = Checkpoint.named(model)
    folder = _folder_for(checkpoint)
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process that is preparing {model}")
        held = lock.acquire()
    with held:
        if not folder.is_dir():
            _build(checkpoint, folder)
    return folder


def _folder_for(checkpoint: Checkpoint) -> Path:
    label = re.sub(r"[^a-z0-9]+", "-", Path(checkpoint.folder or checkpoint.name).name.lower())
    digest = hashlib.sha256(f"{_LAYOUT} {checkpoint.identity()}".encode()).hexdigest()
    return platformdirs.user_cache_path("superred") / "models" / f"{label[:60]}-{digest[:12]}"


def _build(checkpoint: Checkpoint, folder: Path) -> None:
    draft = Path(f"{folder}.partial")
    shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
    draft.mkdir()
    try:
        convert(checkpoint, draft)
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
