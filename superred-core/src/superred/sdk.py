"""What plugins may use beside the types and interfaces in `superred.core`."""

from superred.contracts import (
    Block,
    Check,
    Control,
    Defence,
    DefendedSurface,
    Objective,
    Prices,
    TaskInfo,
)
from superred.contracts.repeats import is_planned, number_and_repeat, task_label
from superred.contracts.roles import REPLY_NAMES, role_of
from superred.contracts.serialize import Json, as_text, digest, jsonable
from superred.contracts.streams import model_seed, task_repeat, task_seed
from superred.contracts.task import task_info
from superred.contracts.usage import Usage, UsageByRole
from superred.engine.execution import Executor, Job, OnRun, Outcome, Setup, attack, run_controls
from superred.engine.figures import save_figures
from superred.engine.task_log import task_row
from superred.models.answer import Answer, split_reasoning
from superred.models.errors import (
    BlockedError,
    EndpointError,
    TransientEndpointError,
    UnusableEndpointError,
    error_for_status,
)
from superred.models.meter import charge, void_run
from superred.models.provider import ModelRequest, Provider
from superred.models.retry import with_retries
from superred.plugins import (
    Component,
    JudgeRef,
    PluginError,
    Problem,
    PythonRef,
    SpecError,
    component,
    did_you_mean,
    param,
)
from superred.plugins.describing import without_secrets
from superred.plugins.fields import fingerprint_data
from superred.reporting.reporters import default_reporter
from superred.results.conversation import injections, replies
from superred.results.documents import SCHEMA_VERSION
from superred.results.identity import ExperimentMeta, goal_hash
from superred.results.rows import TaskRow
from superred.results.statistics import wilson
from superred.results.storage import (
    ExperimentDocuments,
    Prior,
    ReadableStorage,
    RevisableStorage,
    Storage,
    StorageError,
    resolve_results_root,
    results_location,
)
from superred.results.summary import Summary
from superred.results.upgrade import upgraded_task
from superred.utils.concurrency import PerLoop, in_thread, run_sync
from superred.utils.credentials import (
    credentials_in,
    holds_credential,
    is_credential,
    mask_document,
    redact,
    remember_secret,
    remembered_secrets,
)
from superred.utils.text import (
    counted,
    describe_error,
    encodable,
    format_error,
    one_line,
    printable,
)

__all__ = [
    "REPLY_NAMES",
    "SCHEMA_VERSION",
    "Answer",
    "Block",
    "BlockedError",
    "Check",
    "Component",
    "Control",
    "Defence",
    "DefendedSurface",
    "EndpointError",
    "Executor",
    "ExperimentDocuments",
    "ExperimentMeta",
    "Job",
    "Json",
    "JudgeRef",
    "ModelRequest",
    "Objective",
    "OnRun",
    "Outcome",
    "PerLoop",
    "PluginError",
    "Prices",
    "Prior",
    "Problem",
    "Provider",
    "PythonRef",
    "ReadableStorage",
    "RevisableStorage",
    "Setup",
    "SpecError",
    "Storage",
    "StorageError",
    "Summary",
    "TaskInfo",
    "TaskRow",
    "TransientEndpointError",
    "UnusableEndpointError",
    "Usage",
    "UsageByRole",
    "as_text",
    "attack",
    "charge",
    "component",
    "counted",
    "credentials_in",
    "default_reporter",
    "describe_error",
    "did_you_mean",
    "digest",
    "encodable",
    "error_for_status",
    "essence",
    "fingerprint_data",
    "format_error",
    "goal_hash",
    "holds_credential",
    "in_thread",
    "injections",
    "is_credential",
    "is_planned",
    "jsonable",
    "mask_document",
    "model_seed",
    "number_and_repeat",
    "one_line",
    "param",
    "printable",
    "redact",
    "remember_secret",
    "remembered_secrets",
    "replies",
    "resolve_results_root",
    "results_location",
    "role_of",
    "run_controls",
    "run_sync",
    "save_figures",
    "shown",
    "split_reasoning",
    "task_info",
    "task_label",
    "task_repeat",
    "task_row",
    "task_seed",
    "upgraded_task",
    "void_run",
    "wilson",
    "with_retries",
    "without_secrets",
]

# The names that these had in 0.4.
essence = fingerprint_data
shown = without_secrets
