"""Works out what earlier releases did not store, from what they did."""

from collections.abc import Callable, Sequence

from superred.contracts import EvaluationResult, Score
from superred.contracts.serialize import Json
from superred.results.documents import evaluation_document
from superred.results.rows import NOTHING_INJECTED, count_runs


def upgraded_task(
    task: Json, load_runs: Callable[[], Sequence[Json]], load_events: Callable[[Json], list[Json]]
) -> Json:
    """A stored task with all of today's counts. Its runs are loaded only if it lacks them."""
    if "n_judged" in task:
        return task
    runs = load_runs()
    task = count_runs(runs) | task
    if "doubt" in task:
        return task
    # 0.3.0 recorded neither doubts nor the run of the breach.
    for run in runs:
        if run["success"]:
            return task | {"breach": {"run": run["run_number"]}}
    for run in runs:
        if any(event["type"] == "ControllableInjection" for event in load_events(run)):
            return task
    return task | {"doubt": NOTHING_INJECTED, "n_judged": 0}


def run_evaluation(run: Json, load_events: Callable[[], list[Json]]) -> Json:
    """0.3.0 stored it only as the attacker's feedback, and so not at all without feedback."""
    evaluation: Json | None = run.get("evaluation")
    if evaluation:
        return evaluation
    for event in load_events():
        if event["type"] == "RunEndEvent" and event.get("evaluation"):
            return dict(event["evaluation"])
    return evaluation_document(EvaluationResult(run["success"], Score(run["primary_score"])))
