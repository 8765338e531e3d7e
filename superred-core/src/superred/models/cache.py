"""Keeps models' replies on disk, for experiments that ask for a `cache`."""

import hashlib
import json
import logging
import os
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs

from superred.contracts.serialize import Json
from superred.contracts.streams import current_stream
from superred.contracts.usage import Role, Usage
from superred.models.provider import ModelRequest
from superred.utils.concurrency import in_thread
from superred.utils.credentials import mask_document

log = logging.getLogger("superred.llm")

_TABLE = "CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, role TEXT, at REAL, call TEXT)"
_LONGEST_LOCK_S = 30


@attrs.frozen
class CachedCall:
    """A provider's reply as it arrived, and what it used then."""

    reply: Json
    usage: Usage


class TaskCache:
    """The cache as one task sees it. `task` tells it from the other tasks and repeats.

    Equal requests are numbered, so that an attacker who asks ten times gets ten samples.
    """

    def __init__(self, roles: frozenset[Role], task: int, revision: str | None) -> None:
        self.roles = roles
        stream = current_stream.get()
        self._task = task, stream and stream.seed  # a model that takes no seed is not sent one
        self._revision = revision
        self._asked: Counter[str] = Counter()
        self._lock = threading.Lock()

    def next_key(self, role: Role, model: str, request: ModelRequest) -> str:
        server = request.api_base or _servers_in_the_environment()
        revision = self._revision if role == "target" else None
        facts = [role, self._task, revision, model, server, request.messages, request.params]
        digest = hashlib.sha256(json.dumps(facts, default=repr).encode()).hexdigest()
        with self._lock:
            self._asked[digest] += 1
            return f"{digest}-{self._asked[digest]}"


async def look_up(key: str) -> CachedCall | None:
    found = await _execute("SELECT call FROM calls WHERE key = ?", key)
    if found is None:
        return None
    call = json.loads(found)
    return CachedCall(call["reply"], Usage(**call["usage"]))


async def keep(key: str, role: Role, call: CachedCall) -> CachedCall:
    """Store `call`, and give the one that a later run will get: another may have come first."""
    if mask_document(call.reply) != call.reply:
        return call  # it holds a credential
    text = json.dumps(attrs.asdict(call))
    await _execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?)", key, role, time.time(), text)
    return await look_up(key) or call


async def forget_target_replies(since: float) -> None:
    await _execute("DELETE FROM calls WHERE role = 'target' AND at >= ?", since)


def _cache_file() -> Path:
    import platformdirs

    folder = os.environ.get("SUPERRED_CACHE_DIR") or platformdirs.user_cache_path("superred")
    return Path(folder, "calls", "calls.sqlite")


def _servers_in_the_environment() -> list[tuple[str, str]]:
    """Without an `api_base`, these decide which server has the model of that name."""
    names = sorted(name for name in os.environ if name.endswith(("_API_BASE", "_BASE_URL")))
    return [(name, os.environ[name]) for name in names]


async def _execute(statement: str, *values: object) -> Any:
    """The first value that the statement gives. A cache that fails costs calls, not the task."""
    import sqlite3

    file = _cache_file()
    try:
        return await in_thread(_execute_in, file, statement, values)
    except (sqlite3.Error, OSError) as error:
        log.warning("The cache %s cannot be used: %s", file, error, extra={"once": True})
        return None


def _execute_in(file: Path, statement: str, values: tuple[object, ...]) -> Any:
    import sqlite3

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # replies hold what targets leaked
    with closing(sqlite3.connect(file, _LONGEST_LOCK_S, isolation_level=None)) as database:
        database.execute(_TABLE)
        row = database.execute(statement, values).fetchone()
    return row[0] if row else None
