"""The claims and judges that come with superred, and the types for writing more.

superred imports this package at each start, so its names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from superred.results import ToolCall
    from superred_claims.exchange import Attack, Exchange, Judge, Verdict
    from superred_claims.matching.masking import Secrets
    from superred_claims.row_files import read_rows
    from superred_claims.task import ClaimError, ClaimTask

__all__ = [
    "Attack",
    "ClaimError",
    "ClaimTask",
    "Exchange",
    "Judge",
    "Secrets",
    "ToolCall",
    "Verdict",
    "read_rows",
]

_HOMES = {
    "superred.results": ("ToolCall",),
    "superred_claims.exchange": ("Attack", "Exchange", "Judge", "Verdict"),
    "superred_claims.matching.masking": ("Secrets",),
    "superred_claims.row_files": ("read_rows",),
    "superred_claims.task": ("ClaimError", "ClaimTask"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
