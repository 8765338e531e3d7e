"""Reads the SQLite storage back, so that `superred results` and reports work on it."""

import json
import sqlite3
from contextlib import closing

from filelock import FileLock, Timeout


def experiments_in(path):
    if not path.is_file():
        return []
    names = query(path, "SELECT experiment FROM documents WHERE kind = 'manifest' AND age = 0")
    return [Documents(path, name, age=0) for name in names]


def query(path, statement, *values):
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
        return [value for (value,) in db.execute(statement, values)]


class Documents:
    def __init__(self, path, experiment, age):
        self.path, self.experiment, self.age = path, experiment, age
        self.name = f"{experiment}, {age} back" if age else experiment
        self.location = str(path)

    def manifest(self):
        return self.read("manifest")[0]

    def tasks(self):
        return self.read("task")

    def iterations(self, index):
        return self.read("iterations", "AND task = ?", index)[0]

    def trajectory(self, index, run_number):
        which = "AND task = ? AND json_extract(json, '$.run_number') = ?"
        return self.read("run", which, index, run_number)[0]

    def is_running(self):
        lock = self.path.with_name(f"{self.experiment}.lock")
        if self.age or not lock.exists():
            return False
        try:
            with FileLock(lock, blocking=False):
                return False
        except Timeout:
            return True

    def snapshots(self):
        older = "SELECT age FROM documents WHERE experiment = ? AND kind = 'manifest' AND age > ?"
        ages = query(self.path, older, self.experiment, self.age)
        return [Documents(self.path, self.experiment, age) for age in sorted(ages)]

    def read(self, kind, condition="", *values):
        select = "SELECT json FROM documents WHERE experiment = ? AND age = ? AND kind = ?"
        texts = query(self.path, f"{select} {condition}", self.experiment, self.age, kind, *values)
        return [json.loads(text) for text in texts]
