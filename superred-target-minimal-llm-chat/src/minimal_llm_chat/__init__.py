"""A single-turn chat target: one user message in, one reply out."""

from minimal_llm_chat.target import SYSTEM_TAG, USER_INPUT_TAG, MinimalLLMChatTarget

__all__ = ["SYSTEM_TAG", "USER_INPUT_TAG", "MinimalLLMChatTarget"]
