"""Adds figures to an experiment's results after it has run, when other experiments have too."""

from collections.abc import Iterable

from superred.contracts.serialize import Json, jsonable
from superred.engine.controller import Controller
from superred.engine.plan import Plan, built
from superred.engine.storage_writer import StorageWriter
from superred.results.stored import Figure
from superred.utils.concurrency import run_sync


def save_figures(controller: Controller, figures: Iterable[Figure]) -> None:
    """Store figures with the results of a Controller that has just run.

    Its next run drops them, so they never outlive the results that they were computed from.
    """
    if controller.result and controller.result.location:
        run_sync(_add_to_manifest(controller._plan, {"figures": jsonable(list(figures))}))


async def _add_to_manifest(plan: Plan, addition: Json) -> None:
    writer = StorageWriter(built("storage", plan.storage), on_failure=lambda: None)
    manifest = None
    try:
        prior = await writer.open(plan.root, plan.meta)
        if prior.manifest and not prior.notes:  # damage is for the next run to set aside
            manifest = prior.manifest | addition
            await writer.begin({task["index"] for task in prior.tasks}, False, manifest)
    finally:
        writer.close(manifest)
    if writer.failure:
        raise writer.failure
