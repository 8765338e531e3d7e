"""Targets for superred: chat bots, HTTP services, functions and agents."""

from superred_targets.conversation import ConversationTarget, Turn
from superred_targets.own_tools.decorator import tool
from superred_targets.specs.shared import ConversationSpec

__all__ = [
    "ConversationSpec",
    "ConversationTarget",
    "Turn",
    "tool",
]
