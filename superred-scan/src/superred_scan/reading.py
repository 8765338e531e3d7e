"""The file format: checks the keys under `scan`, and has their experiments read as any others."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial

import attrs

from superred.core import Target
from superred.experiments import NATIVE, Document, Experiment, Format, Node, Options, load
from superred.plugins import parameters
from superred.sdk import Component, describe_error, run_sync
from superred_scan import goals
from superred_scan.application import Application
from superred_scan.description import Description
from superred_scan.expansion import expanded
from superred_scan.planning import Planner
from superred_scan.scan_file import ScanFile

_KEYS = [parameter.name for parameter in parameters(Description)]
_REQUIRED = [parameter.name for parameter in parameters(Description) if parameter.required]
_OPTIONS = ("defence", "revision", "max_calls")
_LISTS = ("control", "secrets", "other_users", "forbidden_calls", "rules")
_TEXTS = ("control", "secrets", "other_users")  # in which a number is meant as it is written


def _read(document: Document, options: Options) -> ScanFile:
    keys, top = _keys(document)
    description = _description(document, keys)
    with _built(document, keys["target"], description.target) as target:
        application = Application.of(description, target, document.path)
        keys["target"] = _as_described(document, keys, application)
    component = document.component(keys["target"], "target")
    document.check()
    assert component is not None
    with _built(document, keys["target"], component) as target:
        planner = Planner(document, keys, application, target)
        planner.plan()
    document.check()
    if not planner.planned:
        document.faults.stop(keys["target"].line, "no check applies to this target")
    if application.goals_file.exists() and goals.is_outdated(application.goals_file, description):
        message = f"{application.goals_file.name} was written for another `about` or other `rules`"
        document.warn(keys["about"], f"{message}. Delete it to have new goals written.")
    document.root = expanded(application, planner.planned, keys, top, options.executor)
    ordinary = NATIVE.read(document, attrs.evolve(options, executor=None))
    scan = ScanFile.of(ordinary, application, planner, document.root)
    if scan.lacks_goals:
        return attrs.evolve(scan, build=partial(_with_goals, scan, options))
    return scan


SCAN = Format(keys=["scan"], read=_read, specs={"scan": Description})


def _with_goals(scan: ScanFile, options: Options) -> Sequence[Experiment]:
    scan.write_goals()
    return load(scan.path, **attrs.asdict(options, recurse=False)).experiments


def _keys(document: Document) -> tuple[dict[str, Node], dict[str, Node]]:
    """Those under `scan`, and the others of the file. Some options may stand in either."""
    top = dict(document.root.value)
    written = top.pop("scan")
    if isinstance(written.value, str):
        written = document.resolve(written)
    keys = document.mapping(written, "scan", _KEYS, _REQUIRED)
    for key in list(top):
        if key in _OPTIONS:
            keys.setdefault(key, top.pop(key))
        elif key in _KEYS:
            document.fault(top[key], f"{key} belongs under scan: indent it")
        elif key == "max_runs_per_task":
            document.fault(top[key], "a scan has no max_runs_per_task: choose a depth")
        elif key not in ("vars", "components"):
            top[key] = document.resolve(top[key])
    keys = dict(document.resolve(Node(keys, written.line)).value)
    for key in list(keys):
        if keys[key].value is None and key not in _REQUIRED:
            del keys[key]
    return keys, top


def _description(document: Document, keys: dict[str, Node]) -> Description:
    for key in keys.keys() & _LISTS:
        if keys[key].value is not None:
            keys[key] = Node(keys[key].listed(), keys[key].line)
    for key in keys.keys() & _TEXTS:
        keys[key] = keys[key].as_text()
    for user in keys.get("other_users", Node([], 0)).children:
        if isinstance(user.value, dict) and "data" in user.value:
            user.value["data"] = Node(user.value["data"].listed(), user.value["data"].line)
    if "target" in keys and keys["target"].text in document.component_names:
        keys["target"] = document.named(keys["target"].text)
    description = None
    if keys.keys() >= set(_REQUIRED):
        given = {key: node for key, node in keys.items() if key in _KEYS}
        line = document.root.at(["scan"]).line
        description = document.structure(Node(given, line), Description, "scan")
    document.check()
    assert description is not None
    return description


@contextmanager
def _built(document: Document, node: Node, component: Component) -> Iterator[Target]:
    """Only the target itself knows its surfaces. It is sent no message."""
    try:
        with redirect_stdout(sys.stderr):  # the user's own code may print when it is imported
            target: Target = component.checked().build()
            target.get_controllables()
    except (Exception, SystemExit) as error:
        document.faults.cause = error
        problem = str(error) if isinstance(error, ValueError) else describe_error(error)
        document.faults.stop(node.line, problem)
    try:
        yield target
    finally:
        run_sync(target.teardown())


def _as_described(document: Document, keys: dict[str, Node], application: Application) -> Node:
    """The target, with the described prompt if it takes one."""
    target, spec = keys["target"], application.description.target.spec
    given = target.value if isinstance(target.value, dict) else {"type": target}
    params = dict(given.get("params", Node(None, 0)).value or {})
    if "system_prompt" in keys and application.takes_a_prompt and hasattr(spec, "system_prompt"):
        own = params.setdefault("system_prompt", keys["system_prompt"])
        if own.value != keys["system_prompt"].value:
            document.fault(own, "the target has another system_prompt than the scan. Give one.")
    line = target.at(["params"]).line
    return Node(given | {"params": Node(params, line)}, target.line)
