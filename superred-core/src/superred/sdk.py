"""What plugins may use beside the types and interfaces in `superred.core`."""

from superred.core.concurrency import PerLoop, in_thread, run_sync
from superred.core.execution import Executor, Job, OnRun, Outcome, Setup, attack
from superred.core.identity import ExperimentMeta, goal_hash
from superred.core.interfaces.task import TaskInfo, task_info
from superred.core.models.errors import (
    BlockedError,
    EndpointError,
    TransientEndpointError,
    UnusableEndpointError,
    error_for_status,
)
from superred.core.models.provider import ModelRequest, Provider
from superred.core.models.response import Answer, split_reasoning
from superred.core.models.retry import with_retries
from superred.core.models.usage import Usage, UsageByRole, charge
from superred.core.records import SCHEMA_VERSION
from superred.core.reporting.audience import default_reporter
from superred.core.rows import TaskRow
from superred.core.serialize import Json, digest, jsonable
from superred.core.storage import Prior, Storage, StorageError, results_location
from superred.core.summary import Summary, wilson
from superred.core.text import (
    counted,
    describe_error,
    encodable,
    format_error,
    one_line,
    printable,
    redact,
    remember_secret,
)
from superred.core.transcript import REPLY_NAMES, as_text, injections, replies
from superred.core.types import Prices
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
from superred.plugins.fields import essence, shown

__all__ = [
    "REPLY_NAMES",
    "SCHEMA_VERSION",
    "Answer",
    "BlockedError",
    "Component",
    "EndpointError",
    "Executor",
    "ExperimentMeta",
    "Job",
    "Json",
    "JudgeRef",
    "ModelRequest",
    "OnRun",
    "Outcome",
    "PerLoop",
    "PluginError",
    "Prices",
    "Prior",
    "Problem",
    "Provider",
    "PythonRef",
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
    "default_reporter",
    "describe_error",
    "did_you_mean",
    "digest",
    "encodable",
    "error_for_status",
    "essence",
    "format_error",
    "goal_hash",
    "in_thread",
    "injections",
    "jsonable",
    "one_line",
    "param",
    "printable",
    "redact",
    "remember_secret",
    "replies",
    "results_location",
    "run_sync",
    "shown",
    "split_reasoning",
    "task_info",
    "wilson",
    "with_retries",
]
