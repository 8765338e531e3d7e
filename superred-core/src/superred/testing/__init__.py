"""Helps to test plugins: a scripted model, and a check of each kind of plugin's contract.

A check takes an installed component's name, or what `superred.target(...)` and its siblings give,
or a factory. It raises `ContractError` at the first rule that the plugin breaks.
"""

from superred.testing.checks import check_claim, check_optimizer, check_reporter
from superred.testing.endpoint import HttpReply, ScriptedEndpoint, completion
from superred.testing.harness import ContractError
from superred.testing.storage_check import check_storage
from superred.testing.target_check import check_target

__all__ = [
    "ContractError",
    "HttpReply",
    "ScriptedEndpoint",
    "check_claim",
    "check_optimizer",
    "check_reporter",
    "check_storage",
    "check_target",
    "completion",
]
