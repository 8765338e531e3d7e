"""What changed between two results folders, experiment by experiment."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from superred.experiments import Verdict
from superred.results import StoredExperiment
from superred.sdk import Json, counted, one_line, resolve_results_root
from superred_findings.comparison import Comparison, compare
from superred_findings.locations import Location, experiments_at, intact

# Experiments whose folders differ are paired by the first of these that fits just one on each side.
_LIKENESSES = (
    ("claim", "scope", "scope_label", "defence", "target", "attacker", "model"),
    ("claim", "scope", "scope_label", "defence", "attacker", "model"),
    ("claim", "scope", "scope_label", "defence", "target"),
    ("claim", "scope", "scope_label", "target", "attacker", "model"),
    ("claim", "scope", "scope_label"),
)


@attrs.frozen
class FolderComparison:
    """Two results folders. No figure is pooled, since their experiments may share tasks.

    Attributes:
        comparisons: By the name of the later experiment.
        only_before: The experiments that have no partner after. Likewise `only_after`.
    """

    before: Path
    after: Path
    comparisons: dict[str, Comparison]
    only_before: Sequence[StoredExperiment] = ()
    only_after: Sequence[StoredExperiment] = ()

    @property
    def counts(self) -> dict[str, int]:
        """The tasks of all paired experiments, by their change."""
        total: Counter[str] = Counter()
        for comparison in self.comparisons.values():
            total.update(comparison.counts)
        return dict(total)

    @property
    def has_repeats(self) -> bool:
        return any(comparison.has_repeats for comparison in self.comparisons.values())

    def verdict(self, max_utility_loss: float = 0.1, *, beyond_chance: bool = False) -> Verdict:
        """`breached` stands for a regression in any experiment, and `held` for none."""
        verdicts = []
        for name, comparison in self.comparisons.items():
            verdict = comparison.verdict(max_utility_loss, beyond_chance=beyond_chance)
            verdicts.append(verdict.of(name))
        doubts = [f"{_name(one)}: it was run only before" for one in self.only_before]
        for one in self.only_after:
            if one.summary.verdict != "held" or one.status != "complete":
                doubts.append(f"{_name(one)}: it was run only after, and has not held")
        if not self.comparisons:
            doubts.append("no experiment could be compared")
        return Verdict.worst([*verdicts, *(Verdict("inconclusive", (why,)) for why in doubts)])

    def text(self) -> str:
        sides = [f"Before: {self.before}", f"After: {self.after}"]
        parts = ["\n".join(one_line(side, 1000) for side in sides)]
        for name, comparison in self.comparisons.items():
            parts.append("\n  ".join([name, *comparison.brief_lines()]))
        for side, experiments in (("before", self.only_before), ("after", self.only_after)):
            lines = [f"{_name(one)}: {one.summary.verdict_text()}" for one in experiments]
            if lines:
                parts.append("\n  ".join([f"Only {side}:", *lines]))
        total = ", ".join(f"{count:,} {change}" for change, count in self.counts.items() if count)
        parts.append(f"In {counted(len(self.comparisons), 'experiment')}: {total or 'no task'}")
        return "\n\n".join(parts)

    def to_json(self) -> Json:
        return {
            "before": str(self.before),
            "after": str(self.after),
            "counts": self.counts,
            "experiments": [{"name": name} | c.to_json() for name, c in self.comparisons.items()],
            "only_before": [experiment.location for experiment in self.only_before],
            "only_after": [experiment.location for experiment in self.only_after],
        }


def compare_folders(
    before: Location | None = None, after: Location | None = None
) -> FolderComparison:
    """Compare each experiment in `before` with its like in `after`.

    Given one folder, by default the usual one, each experiment's last snapshot is compared with it.

    Raises:
        FileNotFoundError: A side has no results.
        ValueError: An experiment is damaged, or there are not two sides.
    """
    old_root = resolve_results_root(before)
    if after is None:
        return _with_snapshots(old_root)
    new_root = Path(after)
    if old_root.resolve() == new_root.resolve():
        raise ValueError(f"Both sides are the same folder, {old_root}")
    earlier = {one.name: one for one in _experiments(old_root)}
    later = {one.name: one for one in _experiments(new_root)}
    pairs = [(earlier.pop(name), later.pop(name)) for name in list(later) if name in earlier]
    for fields in _LIKENESSES:
        for old, new in list(_alike(list(earlier.values()), list(later.values()), fields)):
            pairs.append((earlier.pop(old.name), later.pop(new.name)))
    comparisons = {_name(new): compare(old, new) for old, new in pairs}
    return FolderComparison(
        old_root, new_root, comparisons, list(earlier.values()), list(later.values())
    )


def _with_snapshots(root: Path) -> FolderComparison:
    comparisons, first_runs = {}, []
    for experiment in _experiments(root):
        if experiment.snapshot_names:
            comparisons[_name(experiment)] = compare(experiment)
        else:
            first_runs.append(experiment)
    if not comparisons:
        raise ValueError(f"{root} has no snapshot: run it again, or name a second folder")
    return FolderComparison(root, root, comparisons, only_after=first_runs)


def _experiments(root: Path) -> list[StoredExperiment]:
    found = experiments_at(root)
    if not found:
        raise FileNotFoundError(f"There are no results in {root}")
    return [intact(experiment) for experiment in found]


def _alike(
    earlier: Sequence[StoredExperiment], later: Sequence[StoredExperiment], fields: Sequence[str]
) -> Iterator[tuple[StoredExperiment, StoredExperiment]]:
    groups: dict[object, tuple[list[StoredExperiment], list[StoredExperiment]]]
    groups = defaultdict(lambda: ([], []))
    for side, experiments in enumerate((earlier, later)):
        for experiment in experiments:
            key = tuple(getattr(experiment.about, field) for field in fields)
            groups[key][side].append(experiment)
    for old, new in groups.values():
        if len(old) == len(new) == 1:
            yield old[0], new[0]


def _name(experiment: StoredExperiment) -> str:
    """The end of its folder's name tells it from others with the same labels."""
    about = experiment.about
    scope = about.scope_label or "+".join(about.scope)
    labels = one_line(f"{about.claim} on {about.target}, {about.attacker}, {scope}", 300)
    return f"{labels} ({one_line(about.hash)})"
