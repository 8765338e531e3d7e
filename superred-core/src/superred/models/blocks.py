"""Tells a content filter's block from other errors, by the code in the error's body.

Words in a message prove nothing: an error may quote a prompt that speaks of policies.
"""

import json
import re
from typing import Any

from superred.contracts.serialize import Json

_BLOCK_CODES = frozenset(
    {"content_filter", "content_filtered", "content_policy", "content_policy_violation"}
    | {"bio_policy", "cyber_policy", "misalignment_policy_violation", "moderation_blocked"}
    | {"responsibleaipolicyviolation", "prohibited_content", "data_inspection_failed"}
)
# OpenAI's `invalid_prompt` begins so. OpenRouter gives that code to a malformed request.
_FLAGGED = re.compile(r"(invalid prompt: )?(your prompt was flagged|we.ve limited access)", re.I)
_ANTHROPIC_BLOCK = "Output blocked by content filtering policy"  # its whole message, with no code


def error_in(body: str) -> Json:
    """The error object of a JSON body, or nothing."""
    try:
        found: Any = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(found, list) and found:  # as Gemini sends it
        found = found[0]
    for wrapper in ("detail", "error"):
        found = _object(found, wrapper) or found
    return found if isinstance(found, dict) else {}


def is_block(error: Json) -> bool:
    inner, metadata = _object(error, "innererror"), _object(error, "metadata")
    if _object(inner, "content_filter_result").get("error"):  # Azure's filter is down
        return False
    if metadata.get("reasons"):  # OpenRouter's moderation
        return True
    named = [error.get(key) for key in ("code", "type", "error")]
    codes = {str(code).lower() for code in (*named, inner.get("code"), metadata.get("error_type"))}
    message = str(error.get("message"))
    if "invalid_prompt" in codes and _FLAGGED.match(message):
        return True
    return message == _ANTHROPIC_BLOCK or not _BLOCK_CODES.isdisjoint(codes)


def _object(parent: Any, key: str) -> Json:
    child = parent.get(key) if isinstance(parent, dict) else None
    return child if isinstance(child, dict) else {}
