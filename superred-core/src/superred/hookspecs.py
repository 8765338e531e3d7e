"""A public import path."""

from superred.plugins.hookspecs import (
    hookimpl,
    hookspec,
    superred_claims,
    superred_commands,
    superred_defences,
    superred_executors,
    superred_formats,
    superred_judges,
    superred_models,
    superred_optimizers,
    superred_remarks,
    superred_report_formats,
    superred_reporters,
    superred_results_written,
    superred_storages,
    superred_targets,
)

__all__ = [
    "hookimpl",
    "hookspec",
    "superred_claims",
    "superred_commands",
    "superred_defences",
    "superred_executors",
    "superred_formats",
    "superred_judges",
    "superred_models",
    "superred_optimizers",
    "superred_remarks",
    "superred_report_formats",
    "superred_reporters",
    "superred_results_written",
    "superred_storages",
    "superred_targets",
]
