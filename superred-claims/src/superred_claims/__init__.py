"""The claims and judges that come with superred, and the types for writing another judge."""

from superred_claims.exchange import Attack, Exchange, Judge, ToolCall, Verdict

__all__ = ["Attack", "Exchange", "Judge", "ToolCall", "Verdict"]
