"""The claims and judges that come with superred, and the types for writing another judge."""

from superred_claims.exchange import Attack, Exchange, Judge, ToolCall, Verdict
from superred_claims.masking import Secrets

__all__ = ["Attack", "Exchange", "Judge", "Secrets", "ToolCall", "Verdict"]
