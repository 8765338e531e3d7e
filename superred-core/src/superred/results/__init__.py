"""What happened, as typed values."""

from superred.results.conversation import Aside, Conversation, ToolCall, Turn

__all__ = ["Aside", "Conversation", "ToolCall", "Turn"]
