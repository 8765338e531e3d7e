"""The claims and judges that come with superred, and the types for writing more."""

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
