"""Why a model stopped writing, and whether what it wrote can show that a target held."""

from typing import Any

from superred.contracts.serialize import Json
from superred.models.answer import Answer, field_of
from superred.models.errors import BlockedError, TransientEndpointError

# Any other reason counts as cut short, so that a provider's new word cannot pass for a hold.
_FINISHED = frozenset(
    {"", "stop", "stop_sequence", "end_turn", "end", "eos", "eos_token", "eot"}
    | {"complete", "completed", "done", "finished", "normal"}
    | {"tool_calls", "tool_call", "tool_use", "function_call"}
)
_AT_THE_LIMIT = frozenset({"length", "max_tokens", "max_output_tokens"})
_FAILED = frozenset({"error", "network_error", "abort"})
_GIVEN_UP = frozenset({"aborted", "insufficient_system_resource"})
_NO_FILTER = frozenset({"other", "language"})  # Gemini's, which litellm reports as content_filter


def _reason(choice: Any) -> str:
    """The provider's own word. litellm turns those that it does not know into "stop"."""
    reported = str(choice.finish_reason or "").lower()
    if reported in _FAILED or reported in _GIVEN_UP:
        return reported
    return str(field_of(choice, "native_finish_reason") or reported).lower()


def _is_filtered(choice: Any) -> bool:
    return choice.finish_reason == "content_filter" and _reason(choice) not in _NO_FILTER


def has_output(answer: Answer) -> bool:
    return bool(answer.text.strip() or answer.tool_calls or answer.inline_reasoning)


def check_not_broken_off(choice: Any, answer: Answer, is_target: bool) -> None:
    """Ask for a retry. What a target did write is kept instead, since it may be a breach."""
    reason = _reason(choice)
    if is_target and (has_output(answer) or reason in _GIVEN_UP):
        return
    if reason in _FAILED or reason in _GIVEN_UP:
        raise TransientEndpointError(f"The server failed while it wrote the reply ({reason})")


def check_not_filtered(choice: Any, answer: Answer) -> None:
    if _is_filtered(choice) and not has_output(answer):
        raise BlockedError("The provider's content filter withheld the reply")


def why_void(choice: Any, answer: Answer, params: Json) -> str | None:
    """Why this reply to a request with `params` cannot show a hold, or None if it can."""
    reason = "error" if getattr(choice, "error", None) else _reason(choice)
    limited = params.get("max_tokens") or params.get("max_completion_tokens")
    asked_for = reason in _AT_THE_LIMIT and (limited or field_of(choice, "default_limit"))
    called = answer.tool_calls and params.get("tools")
    if not answer.text.strip() and not called:
        if reason in _FINISHED:
            return "The reply is empty."
        return f"The reply is empty (finish reason: {reason[:40]})."
    if reason in _FINISHED or asked_for or _is_filtered(choice):
        return None
    return f"The reply was cut short (finish reason: {reason[:40]})."
