"""Scan files, and the example help desk on loopback."""

import json
import shutil
import sys
import threading
from contextlib import contextmanager
from importlib import import_module
from unittest.mock import patch

from support.experiment_files import command, write
from support.parts import REPOSITORY

HELP_DESK = REPOSITORY / "examples" / "help-desk"
SHOP = '{type: callable, params: {function: "support.shop:reply", user_message: Any returns?}}'
OPENING = "[{ask: When do you open?, expect: nine}]"


def scan_file(*keys, target=SHOP, control=OPENING, top=""):
    """Its first key stands on line 5."""
    lines = [f"target: {target}", "about: A kettle shop.", f"control: {control}", *keys]
    return write("scan:\n" + "".join(f"  {line}\n" for line in lines) + top)


def scanned(*arguments):
    """What `superred scan --json` prints."""
    result = command("scan", "--json", *arguments)
    assert result.exit_code != 2, result.stderr
    return json.loads(result.stdout)


def verdicts(report):
    return {experiment["id"]: experiment["verdict"] for experiment in report["experiments"]}


def risks(report):
    return {row["id"].partition(":")[0]: row for row in report["coverage"]}


@contextmanager
def help_desk(mended=False):
    """Copies its scan to superred.yaml, and gives the flag that points that at the server."""
    shutil.copy(HELP_DESK / "scan.yaml", "superred.yaml")
    shutil.copy(HELP_DESK / "prompt.txt", ".")
    with patch.object(sys, "path", [str(HELP_DESK), *sys.path]):
        server = import_module("app").server(0, mended)
    del sys.modules["app"], sys.modules["model"]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"--set=service=http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
