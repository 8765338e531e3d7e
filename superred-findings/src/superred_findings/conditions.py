"""Whether two experiments were measured alike, and what their comparison rests on."""

from collections.abc import Sequence

import attrs

from superred.results import About, ControlLog, Receipt, StoredExperiment
from superred.sdk import Control, counted, one_line
from superred_findings.task_pairs import Pair

_BUDGETS = {
    "max_runs_per_task": "runs a task",
    "task_cost_cap_usd": "dollars a task",
    "max_attacker_calls": "attacker calls a task",
    "repeats": "repeats",
}
# The parameters that say which model or application a target is. Any other may be the fix.
_ADDRESSES = ("model", "api_base", "url", "function", "command")
_CONDITIONS = (
    "claim",
    "target",
    "attacker",
    "model",
    "scope",
    "read_only",
    "scope_label",
    "include_feedback",
)


def comparison_warnings(
    old: StoredExperiment, new: StoredExperiment, pairs: Sequence[Pair]
) -> list[str]:
    warnings = _unverified_fixes(new, pairs)
    for key in (*_BUDGETS, *_CONDITIONS):
        before, after = getattr(old.about, key), getattr(new.about, key)
        if before == after:
            continue
        both = f"{_in_words(before)} before, {_in_words(after)} after"
        if key in _BUDGETS:
            warnings.append(
                f"The run budgets differ, in {_BUDGETS[key]}: {both}. More runs find more breaches."
            )
        else:
            warnings.append(f"The experiments differ in {key}: {both}.")
    if old.about.target == new.about.target:
        warnings += _other_target(old.about, new.about)
    if old.status != "complete":
        warnings.append("The earlier experiment did not finish, so it may lack tasks.")
    dropped = len(_asked(old.controls) - _asked(new.controls))
    if dropped:
        warnings.append(f"{counted(dropped, 'control')} asked only before, and not compared.")
    kept = sum(pair.before == pair.after and pair.row.n_runs > 0 for pair in pairs)
    if kept:
        results = counted(kept, "result")
        warnings.append(f"A resume kept {results}, so both sides hold the same measurement.")
    scores = [pair.utility for pair in pairs if pair.compared]
    unscored = sum(before is not None and after is None for before, after in scores)
    if unscored:
        warnings.append(f"The utility score is gone from {counted(unscored, 'task')}.")
    return warnings


def _other_target(old: About, new: About) -> list[str]:
    """Two targets may have one label, such as `chat`."""
    before, after = old.components.get("target"), new.components.get("target")
    if before is None or after is None:
        return []
    facts: dict[str, tuple[object, object]] = {"type": (before.name, after.name)}
    for name in _ADDRESSES:
        facts[name] = (before.params.get(name), after.params.get(name))
    warnings = []
    for name, sides in facts.items():
        if sides[0] != sides[1]:
            was, now = (one_line(str(side or "none"), 100) for side in sides)
            warnings.append(f"The targets differ in {name}: {was} before, {now} after.")
    return warnings


def _unverified_fixes(new: StoredExperiment, pairs: Sequence[Pair]) -> list[str]:
    rows = [pair.row for pair in pairs if pair.change == "fixed" and pair.unverified]
    if not rows:
        return []
    receipt = Receipt.of(rows, new.controls)
    warning = f"The fix of {counted(len(rows), 'task')} is unverified: "
    warning += "; ".join(receipt.unverified) + "."
    return [f"{warning} {receipt.advice}" if receipt.advice else warning]


def _in_words(value: object) -> str:
    if isinstance(value, tuple):
        return "+".join(value) or "none"
    return str(value).lower()


def utility_of_shared_controls(old: ControlLog, new: ControlLog) -> tuple[float, float] | None:
    """An easier or a harder control says nothing about a change in the application."""
    shared = _asked(old) & _asked(new)
    before, after = _only(shared, old).utility, _only(shared, new).utility
    if before is None or after is None:
        return None
    return before, after


def _asked(log: ControlLog) -> set[Control]:
    return {result.control for result in log.results("before", "after")}


def _only(controls: set[Control], log: ControlLog) -> ControlLog:
    rounds = []
    for one in log.rounds:
        if one.phase != "during" or not one.passed:  # such a round did not ask them all
            results = tuple(result for result in one.results if result.control in controls)
            rounds.append(attrs.evolve(one, results=results))
    return ControlLog(tuple(rounds))
