"""Records what a release stores and offers, for the tests beside this file.

Copy the last folder in tests/fixtures to `release-VERSION`, and add what is new to its YAML files.
Then, with a Python that has the release and its extras installed:

    python tests/released/record.py tests/fixtures/release-VERSION
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import interface

IDENTITIES = Path(__file__).with_name("identities.py").resolve()
JSON_COMMANDS = {
    "run --dry-run --json": 0,
    "run --only agent --overwrite --results-dir other --json": 0,
    "results results --json": 0,
    "replay superred.yaml --from superred.regressions.yaml --times 1 --json": 1,
}


def python(*arguments, exit_code=0):
    paths = os.pathsep.join([".", *sys.path[1:]])
    environment = os.environ | {"PYTHONPATH": paths, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode != exit_code:
        sys.exit(f"{arguments} exited with {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout


def record_results():
    shutil.rmtree("results", ignore_errors=True)
    Path("superred.regressions.yaml").unlink(missing_ok=True)
    python("-m", "superred", "run", "--only", "leak", "--set", "prompt=You sell cups.")
    python("-m", "superred", "run", exit_code=3)  # one experiment ends in an error
    python("-m", "superred", "shrink", "superred.yaml", "--times", "2")
    outputs = {}
    for command, exit_code in JSON_COMMANDS.items():
        printed = python("-m", "superred", *command.split(), exit_code=exit_code)
        outputs[command] = sorted(interface.key_paths(json.loads(printed)))
    write("outputs.json", outputs)
    shutil.rmtree("other")


def pack_results():
    tree = {}
    for path in sorted(Path("results").rglob("*")):
        if path.suffix in (".json", ".log"):
            tree[path.as_posix()] = without_local_paths(path.read_text(encoding="utf-8"))
    write("results.json", tree)  # as one file, since git on Windows refuses some folders' names
    shutil.rmtree("results")
    Path("calls.log").unlink()


def without_local_paths(text):
    text = re.sub(r'(File \\")[^"]*/', r"\1", text)
    return text.replace(f"{Path.cwd()}/", "")


def write(name, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    Path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    write("interface.json", interface.everything())
    for spread in Path().glob("spread*.yaml"):
        write(spread.with_suffix(".json"), json.loads(python(IDENTITIES, spread)))
    record_results()
    pack_results()
