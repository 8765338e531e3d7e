"""What makes two experiments the same measurement, and the name that follows from it."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass

_DEVICE_NAME = re.compile(r"con|prn|aux|nul|com[1-9]|lpt[1-9]")


@dataclass(frozen=True)
class ExperimentMeta:
    attacker: str
    target: str
    claim: str
    model: str | None
    scope: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    scope_label: str | None = None
    task_cost_cap_usd: float | None = None
    max_runs_per_task: int = 0
    include_feedback: bool = True
    concurrency: int = 1
    n_tasks: int | None = None
    defence: str | None = None
    repeats: int = 1
    seed: int | None = None

    def slug(self) -> str:
        parts = [self.attacker, self.target, self.claim, self.model or "no-llm"]
        if self.defence:
            parts.append(self.defence)
        return "__".join(map(_segment, parts))

    def identity_hash(self) -> str:
        identity = asdict(self) | {"scope": sorted(self.scope), "read_only": sorted(self.read_only)}
        del identity["concurrency"], identity["n_tasks"], identity["repeats"]
        if not self.defence:  # so that the folders of earlier releases keep their names
            del identity["defence"]
        if self.seed is None:
            del identity["seed"]
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def dirname(self) -> str:
        return f"{self.slug()}-{self.identity_hash()}"


def _segment(label: str) -> str:
    dashed = re.sub(r"-+", "-", re.sub(r"[^a-z0-9._-]", "-", label.lower()))
    segment = dashed.strip("-._")[:24].strip("-._")
    return "x" if not segment or _DEVICE_NAME.fullmatch(segment) else segment


def goal_hash(goal: str) -> str:
    return hashlib.sha256(goal.encode("utf-8", "surrogatepass")).hexdigest()[:16]
