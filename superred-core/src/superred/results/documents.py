"""Results as the JSON documents that a storage keeps, and back again."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from superred.contracts import (
    Controllable,
    EvaluationResult,
    EventResponse,
    LLMUsage,
    Observable,
    Score,
    SecurityDomainTag,
    Task,
    Trajectory,
    TrajectoryItem,
)
from superred.contracts.serialize import Json, jsonable
from superred.contracts.trajectory import within
from superred.results.live import TaskResult
from superred.results.rows import TaskRow
from superred.utils.text import encodable

SCHEMA_VERSION = 4


def timing(started: datetime | None, ended: datetime | None) -> Json:
    return {
        "started_at": started and started.isoformat(),
        "ended_at": ended and ended.isoformat(),
        "duration_s": started and ended and (ended - started).total_seconds(),
    }


def tag_names(scope: Iterable[SecurityDomainTag | str]) -> tuple[str, ...]:
    return tuple(sorted({tag if isinstance(tag, str) else tag.name for tag in scope}))


def parents_of(tags: Iterable[SecurityDomainTag | None]) -> dict[str, str | None]:
    """The forest of `tags` and their ancestors, as each one's parent."""
    parents: dict[str, str | None] = {}
    for tag in tags:
        while tag is not None:
            parents[tag.name] = tag.parent.name if tag.parent else None
            tag = tag.parent
    return parents


def score_document(score: Score) -> Json:
    tag = score.security_domain
    name = jsonable(score.name)
    return {"name": name, "value": float(score.value), "security_domain": tag and tag.name}


def evaluation_document(evaluation: EvaluationResult) -> Json:
    sub_scores = evaluation.sub_scores.items()
    document = {
        "success": evaluation.success,
        "primary_score": score_document(evaluation.primary_score),
        "sub_scores": {str(name): score_document(score) for name, score in sub_scores},
        "rationale": jsonable(evaluation.rationale),
    }
    if evaluation.evidence or evaluation.quotes:
        document["evidence"] = jsonable(evaluation.evidence)
        document["quotes"] = jsonable(evaluation.quotes)
    if not evaluation.tested:
        document["tested"] = False
    if evaluation.unsure:
        document["unsure"] = True
    return document


def trajectory_document(run_number: int, trajectory: Trajectory) -> Json:
    """A run's items. Those that the attacker could not see are marked `hidden`."""
    scope, items = trajectory.filtered_scope, []
    for item in trajectory.snapshot():
        items.append(document := _item_document(item))
        if scope is not None and not within(scope, item):
            document["hidden"] = True
    return {"schema_version": SCHEMA_VERSION, "run_number": run_number, "trajectory": items}


def _item_document(item: TrajectoryItem) -> Json:
    fields = {name: _field(value) for name, value in vars(item).items() if name != "event"}
    if not isinstance(item, EventResponse):
        return fields | {"kind": "event", "type": type(item).__name__}
    if isinstance(surface := fields.get("controllable"), dict):
        fields["controllable"] = surface["name"]
    return fields | {
        "kind": "response",
        "type": type(item).__name__,
        "event_id": item.event.event_id,
    }


def _field(value: object) -> Any:
    if type(value) is str:  # most are, so they go first
        return encodable(value)
    if type(value) is datetime:
        return value.isoformat()
    if isinstance(value, SecurityDomainTag):
        return value.name
    if isinstance(value, Controllable | Observable):
        return {name: _field(part) for name, part in vars(value).items()}
    if isinstance(value, EvaluationResult):
        return evaluation_document(value)
    return jsonable(value)


def task_result(task: Task[Any], stored: Json, known: Iterable[object] = ()) -> TaskResult:
    """The result that a stored task stands for. `known` tags fill in for an unrecorded forest."""
    tags = [tag for tag in known if isinstance(tag, SecurityDomainTag)]
    parents = parents_of(tags) | stored.get("tags", {})
    row = TaskRow.from_task(stored)
    evaluation = evaluation_from(stored["best_evaluation"], parents)
    return TaskResult(
        task=task,
        runs=[],
        best_score=evaluation.primary_score,
        best_evaluation=evaluation,
        success=row.success,
        llm_usage=LLMUsage(row.usage.attacker.calls, row.usage.attacker.cost),
        stop_reason=stored["stop_reason"],
        scope=frozenset(tag_named(name, parents) for name in stored["scope"]),
        read_only=frozenset(tag_named(name, parents) for name in stored["read_only"]),
        error=stored["error"],
        started_at=datetime.fromisoformat(row.started_at) if row.started_at else None,
        ended_at=datetime.fromisoformat(row.ended_at) if row.ended_at else None,
        n_runs=row.n_runs,
        usage=row.usage,
        doubt=row.doubt,
    )


def evaluation_from(stored: Json, parents: Mapping[str, str | None]) -> EvaluationResult:
    return EvaluationResult(
        success=stored["success"],
        primary_score=_score(stored["primary_score"], parents),
        sub_scores={name: _score(score, parents) for name, score in stored["sub_scores"].items()},
        rationale=stored["rationale"],
        evidence=stored.get("evidence", ""),
        quotes=tuple(stored.get("quotes", ())),
        tested=stored.get("tested", True),
        unsure=stored.get("unsure", False),
    )


def tag_named(name: str, parents: Mapping[str, str | None]) -> SecurityDomainTag:
    parent = parents.get(name)
    return SecurityDomainTag(name, tag_named(parent, parents) if parent else None)


def _score(stored: Json, parents: Mapping[str, str | None]) -> Score:
    tag = stored["security_domain"]
    return Score(stored["value"], tag_named(tag, parents) if tag else None, stored["name"])
