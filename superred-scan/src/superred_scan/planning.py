"""Asks the plugins for their checks, and keeps those that this target can be put to."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from superred.core import NotApplicable, Target
from superred.experiments import Document, Node
from superred.plugins import Offer, did_you_mean, registry
from superred.results import risks_of
from superred.sdk import describe_error, task_info
from superred_claims import ClaimError, ClaimTask
from superred_scan.application import Application
from superred_scan.check import ScanCheck, Untested

# Divided by one more than the number of surfaces, so that a depth costs about the same everywhere.
_RUNS = {"quick": 12, "standard": 27, "thorough": 160}


@attrs.frozen
class Planned:
    """A check that will run. `claim` is its component, and `request` the honest user's."""

    id: str
    check: ScanCheck
    claim: Node
    request: Node
    runs: int


class Planner:
    """`keys` are those under `scan`, resolved."""

    def __init__(
        self, document: Document, keys: Mapping[str, Node], application: Application, target: Target
    ) -> None:
        self.planned: list[Planned] = []
        self.untested: dict[str, list[Untested]] = {}
        self._document = document
        self._keys = keys
        self._application = application
        self._target = target
        self._written = _written_values(keys, application)

    def plan(self) -> None:
        offers = _planners()
        for plugin, why in registry().broken.items():
            message = f"{plugin.distribution} failed to load, so its checks are missing: {why}"
            self._document.warn(Node(None, 0), message)
        names = [offer.name for offer in offers]
        for name in self._application.description.checks:
            if name not in names:
                hint = did_you_mean(name, names) or f" (known: {', '.join(names)})"
                self._document.fault(
                    self._keys["checks"].at([name]), f"unknown check {name!r}{hint}"
                )
        for offer in offers:
            qualified = f"{offer.distribution}/{offer.name}"
            is_first = offers[names.index(offer.name)] is offer
            self._plan_one(offer, offer.name if is_first else qualified)
        self.planned.sort(key=lambda planned: planned.check.alone)

    def _plan_one(self, offer: Offer, name: str) -> None:
        try:
            wanted = list(offer.spec(self._application))
        except Exception as error:
            problem = f"the check {name} of {offer.distribution} failed: {describe_error(error)}"
            self._document.faults.cause = error
            self._document.faults.stop(0, problem)
        numbers = Counter[str]()
        for check in wanted:
            if isinstance(check, Untested):
                self._note(name, check)
            elif check.surface in self._application.surfaces:
                numbers[check.surface] += 1
                self._add(name, numbers[check.surface], check)

    def _add(self, name: str, number: int, check: ScanCheck) -> None:
        choice = self._application.description.checks.get(name, True)
        claim = self._claim(name, check)
        component = self._document.component(claim, "claim")
        if component is None:
            return
        tasks = list(component.build())
        risks = tuple(risk.id for task in tasks for risk in risks_of(task_info(task)))
        if choice is False:
            self._note(name, Untested(f"`checks` turns off {name}.", risks))
            return
        unfit = self._why_unfit(tasks)
        if unfit and (check.key or isinstance(choice, dict)):
            self._document.fault(claim, unfit)
        elif unfit:
            self._note(name, Untested(check.if_unfit or f"{unfit.rstrip('.')}.", risks))
        else:
            id = _id(name, number, check)
            asked = check.request or self._application.request(check.surface)
            request = self._node(asked, claim.line)
            self.planned.append(Planned(id, check, claim, request, self._runs(check)))

    def _note(self, name: str, untested: Untested) -> None:
        if untested not in self.untested.setdefault(name, []):
            self.untested[name].append(untested)
        if untested.key and untested.key in self._keys:
            message = f"{untested.key} will not be tested. {untested.why}"
            self._document.warn(self._keys[untested.key], message)

    def _claim(self, name: str, check: ScanCheck) -> Node:
        scan = Node(dict(self._keys), self._keys["target"].line)
        line = scan.at(check.key).line
        params = {key: self._node(value, line) for key, value in check.params.items()}
        own = self._keys.get("checks", Node({}, 0)).value.get(name)
        if own and isinstance(own.value, dict):
            params |= own.value
        return Node({"type": Node.of(check.claim, line), "params": Node(params, line)}, line)

    def _node(self, value: Any, line: int) -> Node:
        """A value that the user wrote keeps its line, and its references to the environment."""
        for written, node in self._written:
            if value is written or (isinstance(value, str) and value == written):
                return node
        if isinstance(value, Mapping):
            return Node({key: self._node(item, line) for key, item in value.items()}, line)
        if isinstance(value, list | tuple):
            return Node([self._node(item, line) for item in value], line)
        return Node.of(value, line)

    def _why_unfit(self, tasks: list[Any]) -> str | None:
        for task in tasks:
            try:
                if isinstance(task, ClaimTask):
                    task.settings(self._target)
            except NotApplicable:
                continue
            except ClaimError as error:
                return str(error)
        return None

    def _runs(self, check: ScanCheck) -> int:
        application = self._application
        usual = _RUNS[application.description.depth] // (len(application.surfaces) + 1)
        return max(2, round(usual * check.effort))


def _id(name: str, number: int, check: ScanCheck) -> str:
    if check.suffix or number > 1:
        name += f"-{check.suffix or number}"
    return name if check.surface == "chat" else f"{name}.{check.surface}"


def _planners() -> list[Offer]:
    """The scan's own first."""
    offers = registry().from_plugins("scan_check")
    return sorted(offers, key=lambda offer: offer.distribution != "superred-scan")


def _written_values(keys: Mapping[str, Node], application: Application) -> list[tuple[Any, Node]]:
    description = application.description
    values: list[tuple[Any, Node]] = []
    for key in ("judge", "attacker_model"):
        if getattr(description, key):
            values.append((getattr(description, key), keys[key]))
    for position, call in enumerate(description.forbidden_calls):
        if call.arguments:
            values.append((call.arguments, keys["forbidden_calls"].at([position, "arguments"])))
    # The target comes last, so that a fault is not blamed on a text that it happens to share.
    for key in sorted(keys, key=lambda key: key == "target"):
        values += [(node.value, node) for node in _texts_in(keys[key])]
    return values


def _texts_in(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
    for child in node.children:
        yield from _texts_in(child)
