"""Makes dashboard.html, and saves it beside the results with enough data to open from disk."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from string import Template

from filelock import FileLock

from superred.sdk import Json, TaskRow
from superred_findings.folders import MANIFEST
from superred_viewer.assets import joined, policy
from superred_viewer.figures import VERDICTS
from superred_viewer.tree import UNREADABLE, Experiment, Tree, trajectory_name
from superred_viewer.website import views

PAGE = "dashboard.html"

_STYLES = (
    "styles/theme.css",
    "styles/transcript.css",
    "website/assets/site.css",
    "website/assets/charts.css",
    "website/assets/findings.css",
)
_SCRIPTS = (  # joined into one module, in this order
    *("dom", "data", "parts", "cards", "charts", "heat", "findings"),
    *("overview", "experiment", "tasks", "task", "app"),
)
# Each experiment ends by saving its page, so these keep that quick and the page small.
_MOST_DOCUMENTS = 400  # beside those of breaches
_MOST_BYTES = 5_000_000


def render(home: str, saved: dict[str, str] | None = None, *, has_overview: bool = True) -> bytes:
    """The page of an `overview` or an `experiment`. Without `saved` data, it asks its server."""
    style = joined(*_STYLES)
    script = joined(*(f"website/assets/{name}.js" for name in _SCRIPTS))
    saved_at = None if saved is None else datetime.now(UTC).isoformat()
    site = {"home": home, "hasOverview": has_overview, "savedAt": saved_at}
    documents = ",".join(f"{json.dumps(address)}:{text}" for address, text in (saved or {}).items())
    page = Template(joined("website/assets/page.html")).substitute(
        policy=policy(style, script),
        style=style,
        script=script,
        site=json.dumps(site),
        saved=f"{{{documents}}}".replace("<", "\\u003c"),  # so that no text can end its element
    )
    return page.encode()


def encode(document: Json) -> str:
    return json.dumps(document, separators=(",", ":"))


def save(folder: Path) -> None:
    """Write the page of the experiment in `folder`, and that of the root above it."""
    tree = Tree(folder.parent)
    folder = tree.root / folder.name
    _replace(folder / PAGE, render("experiment", _saved(tree, tree.experiment(folder))))
    with FileLock(tree.root / ".dashboard.lock"):
        overview = encode(views.overview(tree, tree.root))
        _replace(tree.root / PAGE, render("overview", {"experiments.json?overview": overview}))


def _replace(path: Path, content: bytes) -> None:
    staged = path.with_name(f".{path.name}")
    staged.write_bytes(content)
    staged.replace(path)


def _saved(tree: Tree, experiment: Experiment) -> dict[str, str]:
    saved, room = {f"{MANIFEST}?experiment": encode(views.describe(experiment))}, _MOST_BYTES
    most = _MOST_DOCUMENTS + 3 * experiment.summary.n_breached  # a task, its runs, a transcript
    if experiment.manifest["status"] != "in_progress":
        with suppress(*UNREADABLE):  # a later run sets damaged tasks aside, and says so
            for address, document in islice(_details(tree, experiment), most):
                if (room := room - len(text := encode(document))) < 0:
                    break
                saved[address] = text
    return saved


def _details(tree: Tree, experiment: Experiment) -> Iterator[tuple[str, Json]]:
    """The documents behind an experiment's task list, the most wanted first."""
    manifest = experiment.folder / MANIFEST
    if len(experiment.rows) <= _MOST_DOCUMENTS:
        yield f"{MANIFEST}?techniques", views.techniques(tree, manifest)
        yield f"{MANIFEST}?snapshots", (earlier := views.snapshots(tree, manifest))
        for name in (card["dir"] for card in earlier["snapshots"][:1]):
            with suppress(*UNREADABLE):
                yield f"{MANIFEST}?comparison={name}", views.comparison(tree, manifest, name)

    def transcript(row: TaskRow, run: Json) -> tuple[str, Json]:
        address = f"{experiment.dirs[row.index]}/{trajectory_name(run['run_number'])}?run"
        return address, views.transcript(tree, experiment.task_folder(row), run)

    later: list[tuple[TaskRow, Json]] = []
    for row in sorted(experiment.rows, key=lambda row: VERDICTS.index(row.verdict)):
        if name := experiment.dirs.get(row.index):
            runs = tree.runs(experiment.folder / name)
            yield f"{name}/task.json", tree.task(experiment.folder / name)
            yield f"{name}/iterations.json", {"runs": runs}
            for run in runs:
                if run["run_number"] == (row.breach_run or row.n_runs):
                    yield transcript(row, run)
                else:
                    later.append((row, run))
    yield from (transcript(row, run) for row, run in later)
