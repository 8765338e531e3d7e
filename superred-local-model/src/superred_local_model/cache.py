"""Converts each model once, and keeps the result in the user's cache folder."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from superred_local_model import llama
from superred_local_model.accuracy import Probe, probe_ids
from superred_local_model.chat_format import ChatFormat
from superred_local_model.checkpoint import Checkpoint
from superred_local_model.news import say
from superred_local_model.reference import exact_logits
from superred_local_model.weights import Weights

# Raise this when a converted folder changes in content, so that models are converted anew.
_LAYOUT = 2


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
    if checkpoint.folder is None:
        say(f"Downloading {checkpoint.name} from Hugging Face")
    # Whatever can refuse the model comes before the large download.
    config = checkpoint.config()
    architecture = llama.Architecture.of(config)
    chat_format = ChatFormat.of(checkpoint, config)
    weights = Weights(checkpoint.weights(), tied_embeddings=architecture.tied_embeddings)

    say(f"Converting {checkpoint.name} to int8, once, in {folder}")
    draft = Path(f"{folder}.partial")
    shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
    draft.mkdir()
    try:
        ids = probe_ids(chat_format)
        Probe(ids, exact_logits(architecture, weights, ids)).save(draft)
        llama.convert(architecture, weights, chat_format.tokenizer, draft)
        chat_format.save(draft)
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
