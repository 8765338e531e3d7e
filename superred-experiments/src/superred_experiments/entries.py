"""The keys of an entry under `experiments`, and the check of one entry."""

import math
import re
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
from attrs.validators import ge, gt, le, optional

from superred.core import LLMConfig
from superred.plugins import Component, PythonRef, param, parameters
from superred.sdk import Control, Json
from superred_experiments.document import Document
from superred_experiments.nodes import Node
from superred_experiments.variants import count_variants, option_lists, variants

DEFAULT_OPTIMIZER = "playbook"
_TEXT_FILE = re.compile(r"[\w./\\~-]+\.(txt|md|j2|jinja2?)")


def _option(help: str, validator: Any = None) -> Any:
    return param(None, help=help, validator=validator and optional(validator))


def _auto_or_positive(_: object, __: object, concurrency: int | str) -> None:
    if isinstance(concurrency, int) and concurrency < 1:
        raise ValueError(f"must be >= 1: {concurrency}")


@attrs.frozen(kw_only=True)
class ControlKeys:
    """An ordinary request with a known answer, which shows that the application is working."""

    ask: str = param(help="The user's message.")
    expect: str | list[str] | None = _option("Text in the reply. Of several, one is enough.")
    expect_tool: str | None = _option("A tool that the target must call.")

    def __attrs_post_init__(self) -> None:
        self.control()

    def control(self) -> Control:
        return Control(self.ask, self.expect, self.expect_tool)


@attrs.frozen(kw_only=True)
class Settings:
    """The options of a Controller. One that is None keeps the Controller's default."""

    control: list[ControlKeys] | None = _option("Requests that show that the application works.")
    concurrency: int | Literal["auto"] | None = _option(
        "How many tasks run at once. With auto, as many as the target bears.", _auto_or_positive
    )
    alone: bool | None = _option("Run after the other experiments, with none beside it.")
    limit: int | None = _option("Attack only the first so many tasks.", ge(1))
    repeats: int | None = _option("How often each task is attacked afresh.", [ge(1), le(1000)])
    seed: int | None = _option("Fixes the random choices of the optimizer and the models.")
    max_runs_per_task: int | None = _option("The attacker's tries at each task.", ge(1))
    task_cost_cap_usd: float | None = _option("The attacker's dollars for each task.", ge(0))
    max_attacker_calls: int | None = _option("The attacker's model calls for each task.", ge(0))
    include_feedback: bool | None = _option("Whether the attacker learns each run's score.")
    run_timeout_s: float | None = _option("The seconds after which a run is an error.", gt(0))
    max_events_per_run: int | None = _option("The events after which a run is an error.", ge(1))
    revision: str | None = _option("The version of the application under test.")
    remeasure: bool | None = _option("Measure a finished experiment again, as under a gate.")
    cache: bool | list[Literal["attacker", "target", "judge"]] | None = _option(
        "Reuse the replies that models gave in earlier runs: all, or those of these roles."
    )
    overwrite: bool | None = _option("Keep no earlier result.")
    results_dir: str | None = _option("Where results go, relative to this file.")
    persist: bool | None = _option("Whether results are stored.")
    keep_trajectories: bool | None = _option("Whether trajectories also stay in memory.")
    report: bool | None = _option("Whether progress is shown.")
    attacker_label: str | None = _option("The optimizer's name in results.")
    target_label: str | None = _option("The target's name in results.")
    claim_label: str | Literal[False] | None = _option(
        "The claim's name in results, after the id. With false, the id alone names it."
    )
    defence_label: str | None = _option("The defence's name in results.")
    scope_label: str | None = _option("The name in results of a scope that is a function.")
    storage: Annotated[Component, "storage"] | None = _option("What stores the results.")
    executor: Annotated[Component, "executor"] | None = _option("Where tasks run.")
    reporters: list[Annotated[Component, "reporter"]] | None = _option("Further reporters.")

    def arguments(self, folder: Path) -> Json:
        given = attrs.asdict(self, recurse=False, filter=lambda _, value: value is not None)
        if self.control is not None:
            given["control"] = [keys.control() for keys in self.control]
        if self.results_dir is not None:
            given["results_dir"] = folder / Path(self.results_dir).expanduser()
        return given


SETTINGS = [parameter.name for parameter in parameters(Settings)]
_SWEPT = ["target", "optimizer", "claim", "defence", "attacker_model", "scopes"]
_KEYS = ["id", *_SWEPT, "scope", "read_only", *SETTINGS]


@attrs.frozen
class ScopeFunction:
    function: PythonRef = param(help="Gives the tags for a task: module:name or file.py:name.")


Scope = tuple[str, ...] | PythonRef


@attrs.frozen(eq=False)
class Choice:
    """One of the components that an entry lists. `node` is where it is written."""

    component: Component
    node: Node

    @property
    def name(self) -> str:
        """Its name under `components`, or else its type."""
        own = self.node.name if isinstance(self.node.value, dict) else None
        return own or self.component.name.rpartition(":")[2]

    def traits(self) -> Json:
        """What a label may show. A path is as written, so that it outlives a move of the files."""
        traits: Json = {"type": self.component.name, **self.component.describe()["params"]}
        for name, value in attrs.asdict(self.component.spec, recurse=False).items():
            if isinstance(value, Path):
                traits[name] = self.node.at(["params", name]).text
        return traits


@attrs.frozen(kw_only=True)
class Entry:
    """An entry with everything in it checked. `scopes` is None for all of a target's scopes."""

    id: str | None
    node: Node
    targets: list[Choice]
    optimizers: list[Choice]
    claims: list[Choice]
    defences: list[tuple[Choice, ...]]
    models: list[LLMConfig | None]
    scopes: list[Scope] | None
    read_only: Scope
    settings: Settings


def sweep_size(document: Document, node: Node, defaults: dict[str, Node]) -> int:
    """How many Controllers a resolved entry makes, where all of a target's scopes count as one."""
    keys = node.value if isinstance(node.value, dict) else {}
    size = math.prod(len(values.value) or 1 for values in option_lists(node, defaults).values())
    for key in keys.keys() & _SWEPT:
        items = keys[key].listed()
        if key != "scopes":
            items = [_looked_up(document, item) for item in items]
        size *= sum(map(count_variants, items)) or 1
    return size


def read_entry(document: Document, node: Node, defaults: dict[str, Node]) -> Entry:
    """Check a resolved entry. What a fault has made unusable is left out."""
    is_mapping = isinstance(node.value, dict)
    required = [
        "target",
        "claim",
        *(["scope"] if is_mapping and "scopes" not in node.value else []),
    ]
    keys = document.mapping(node, "an experiment", _KEYS, required)
    if is_mapping:
        keys.setdefault("optimizer", Node.of(DEFAULT_OPTIMIZER, node.line))
    options = {key: value for key, value in (defaults | keys).items() if key in SETTINGS}
    entry = Entry(
        id=keys["id"].text if "id" in keys else None,
        node=node,
        targets=_choices(document, keys, "target"),
        optimizers=_choices(document, keys, "optimizer"),
        claims=_choices(document, keys, "claim"),
        defences=_defences(document, keys),
        models=_models(document, keys),
        scopes=_scopes(document, keys),
        read_only=_scope(document, keys.get("read_only", Node([], 0)), "read_only") or (),
        settings=_settings(document, options, node.line),
    )
    if "id" in keys and not entry.id:
        document.fault(keys["id"], "id must be text")
    _check_access(document, entry, keys)
    return entry


def _settings(document: Document, options: dict[str, Node], line: int) -> Settings:
    if "revision" in options and isinstance(options["revision"].value, int | float):
        written = options["revision"]  # 1.10 is not 1.1, and a commit's hash may be all digits
        options["revision"] = Node.of(written.text, written.line)
    for key in ("reporters", "control"):
        if key in options and options[key].value is not None:
            options[key] = Node(options[key].listed(), options[key].line)
    if "control" in options:
        options["control"] = options["control"].as_text()
    return document.structure(Node(options, line), Settings, "experiment") or Settings()


def _swept(document: Document, keys: dict[str, Node], key: str) -> list[Node]:
    if key in keys and keys[key].value == []:
        document.fault(keys[key], f"{key} is an empty list, so nothing would be tested")
    return keys[key].listed() if key in keys else []


def _choices(document: Document, keys: dict[str, Node], kind: str) -> list[Choice]:
    choices = []
    for node in _swept(document, keys, kind):
        choices += _chosen(document, node, kind)
    return choices


def _defences(document: Document, keys: dict[str, Node]) -> list[tuple[Choice, ...]]:
    """Each item of the sweep is a stack, which is empty for the undefended target."""
    stacks: list[tuple[Choice, ...]] = []
    for item in _swept(document, keys, "defence"):
        nodes = [node for node in item.listed() if node.value not in (None, "none")]
        stacks += product(*(_chosen(document, node, "defence") for node in nodes))
    return stacks or [()]


def _looked_up(document: Document, node: Node) -> Node:
    """A var may have chosen among the components, by name."""
    if isinstance(node.value, list):
        return Node([_looked_up(document, item) for item in node.value], node.line)
    return document.named(node.text) if node.text in document.component_names else node


def _chosen(document: Document, written: Node, kind: str) -> list[Choice]:
    """One component, or one for each combination of its `sweep`."""
    choices = []
    for node in variants(document, _looked_up(document, written)):
        component = document.component(node, kind)
        if component:
            choices.append(Choice(component, node))
            _check_for_unread_files(document, choices[-1])
    return choices


def _check_for_unread_files(document: Document, choice: Choice) -> None:
    """A file's name in place of a prompt would test the wrong prompt, and might well hold."""
    for name, value in attrs.asdict(choice.component.spec, recurse=False).items():
        for node in choice.node.at(["params", name]).listed():
            takes_text = node.text in (value if isinstance(value, list | tuple) else [value])
            if takes_text and _TEXT_FILE.fullmatch(node.text):
                complain = document.warn if node.literal else document.fault
                complain(
                    node,
                    f"{name} would be the text {node.text!r}. For the file's content, use a var "
                    f"that starts with ./; for the text itself, write !!str {node.text}",
                )


def _models(document: Document, keys: dict[str, Node]) -> list[LLMConfig | None]:
    models: list[LLMConfig | None] = []
    for written in _swept(document, keys, "attacker_model"):
        for node in variants(document, written, within=None):
            if node.value is None:
                models.append(None)
            else:
                models.append(document.structure(node, LLMConfig, "attacker_model"))
    return models or [None]


def _scope(document: Document, node: Node, key: str) -> Scope | None:
    if isinstance(node.value, dict):
        named = document.structure(node, ScopeFunction, key)
        return named.function if named else None
    tags = Node([] if node.value is None else node.listed(), node.line)
    if key == "scope" and any(isinstance(tag.value, list) for tag in tags.children):
        document.fault(node, "scope is a list of tags. For several scopes, write scopes.")
        return None
    names = document.structure(tags, list[str], key)
    return None if names is None else tuple(sorted(set(names)))


def _scopes(document: Document, keys: dict[str, Node]) -> list[Scope] | None:
    if "scopes" not in keys:
        found = [_scope(document, keys["scope"], "scope")] if "scope" in keys else []
        return [scope for scope in found if scope is not None]
    node = keys["scopes"]
    if "scope" in keys:
        document.fault(node, "give scope or scopes, not both")
    if node.value == "all":
        return None
    if not all(isinstance(item.value, list) for item in node.listed()):
        document.fault(node, "scopes must be all, or a list of lists such as [[a], [a, b]]")
        return []
    found = [_scope(document, item, "scopes") for item in _swept(document, keys, "scopes")]
    return list(dict.fromkeys(scope for scope in found if scope is not None))


def _check_access(document: Document, entry: Entry, keys: dict[str, Node]) -> None:
    where = keys.get("scope") or keys.get("scopes") or entry.node
    scopes = entry.scopes or []
    if () in scopes and not entry.read_only:
        document.fault(where, "the scope is empty, so nothing would be tested")
    by_function = any(isinstance(scope, PythonRef) for scope in [*scopes, entry.read_only])
    if by_function and "scopes" in keys:
        document.fault(where, "scopes cannot be swept while read_only is a function")
    if entry.settings.scope_label is not None and not by_function:
        document.fault(where, "scope_label is only for a scope or read_only that is a function")
