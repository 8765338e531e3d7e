import json
import sqlite3
from contextlib import ExitStack, closing

from filelock import FileLock, Timeout

from harbour.sqlite_reader import experiments_in
from superred.sdk import Prior, StorageError

# A snapshot is a copy of the rows under a higher `age`. The current results have age 0.
SCHEMA = "CREATE TABLE IF NOT EXISTS documents (experiment, age, kind, task, json)"
INDEX = "CREATE INDEX IF NOT EXISTS by_kind ON documents (experiment, age, kind, task)"
CURRENT = "documents WHERE experiment = :name AND age = 0"


class SqliteStorage:
    def __init__(self, filename):
        self.filename = filename
        self.resources = ExitStack()

    def stored(self, root):
        return experiments_in(root if root.name == self.filename else root / self.filename)

    def open(self, root, meta):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.name, path = meta.dirname(), root / self.filename
        try:
            self.resources.enter_context(FileLock(root / f"{self.name}.lock", timeout=0.2))
        except Timeout:
            raise StorageError(f"{self.name} is already running") from None
        self.db = self.resources.enter_context(closing(sqlite3.connect(path, timeout=60)))
        self.db.execute(SCHEMA)
        self.db.execute(INDEX)
        manifest = next(iter(self.read("manifest")), None)
        return Prior(location=str(path), tasks=self.read("task"), manifest=manifest)

    def begin(self, keep, snapshot):
        with self.db:
            if snapshot:
                self.sql("UPDATE documents SET age = age + 1 WHERE experiment = :name AND age > 0")
                self.sql(f"INSERT INTO documents SELECT :name, 1, kind, task, json FROM {CURRENT}")
            kept = json.dumps(list(keep))
            dropped = "(task IS NULL OR task NOT IN (SELECT value FROM json_each(:kept)))"
            self.sql(f"DELETE FROM {CURRENT} AND {dropped}", kept=kept)

    def save_run(self, index, run):
        with self.db:
            self.add("run", index, run)

    def save_task(self, task, iterations):
        with self.db:
            earlier = "task = :index AND kind IN ('task', 'iterations')"
            self.sql(f"DELETE FROM {CURRENT} AND {earlier}", index=task["index"])
            self.add("iterations", task["index"], iterations)
            self.add("task", task["index"], task)

    replace_task = save_task

    def log(self, entry):
        with self.db:
            self.add("log", entry["task_index"], entry)

    def save_manifest(self, manifest):
        with self.db:
            self.sql(f"DELETE FROM {CURRENT} AND kind = 'manifest'")
            self.add("manifest", None, manifest)

    def close(self):
        self.resources.close()

    def sql(self, statement, **values):
        return self.db.execute(statement, {"name": self.name, **values})

    def add(self, kind, task, document):
        row = (self.name, kind, task, json.dumps(document))
        self.db.execute("INSERT INTO documents VALUES (?, 0, ?, ?, ?)", row)

    def read(self, kind):
        rows = self.sql(f"SELECT json FROM {CURRENT} AND kind = :kind", kind=kind)
        return [json.loads(text) for (text,) in rows]
