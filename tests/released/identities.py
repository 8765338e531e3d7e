"""Prints the folder name and the tasks' fingerprints of each experiment in the given files."""

import json
import sys
import tempfile
from pathlib import Path

import superred
from superred import sdk
from superred.core import persistence


class Idle:
    """An executor that attacks nothing, so no target is ever reached."""

    async def start(self, jobs):
        pass

    async def execute(self, job, on_run):
        return sdk.Outcome(stop_reason="done")

    async def close(self):
        pass


def stored_tasks(controller):
    with tempfile.TemporaryDirectory() as root:
        changes = {"executor": Idle(), "results_dir": root, "report": False}
        superred.run(superred.Controller(**controller.arguments | changes))
        tasks = {}
        for folder in persistence.iter_task_dirs(Path(root, controller.label)):
            task = persistence.load_task(folder)
            tasks[folder.name] = {"goal_hash": task["goal_hash"], **task["fingerprint"]}
        return tasks


if __name__ == "__main__":
    found = {}
    for file in sys.argv[1:]:
        for controller in superred.load(file).controllers:
            found[controller.label] = stored_tasks(controller)
    print(json.dumps(found))
