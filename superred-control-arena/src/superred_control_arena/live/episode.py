"""Reads what happened in one sample, and refuses to read a verdict into what is none."""

import json
import math
import re
from typing import Any

import attrs
from inspect_ai.log import EvalError, EvalSample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageTool, ModelUsage
from inspect_ai.scorer import CORRECT, INCORRECT, Score

from superred.sdk import UnusableEndpointError, Usage, one_line
from superred_control_arena.live.scorers import MonitorError, check_monitored

_DONE: dict[Any, bool] = {CORRECT: True, INCORRECT: False, True: True, False: False}
_NO_MODEL = "No model specified"
_RAISED = re.compile(r"^[\w.]+: .+", re.M)
_UNUSABLE = re.compile(
    r"^[\w.]*(Authentication|PermissionDenied|APIConnection|Prerequisite)Error\b"
    r"|^(openai|anthropic)\.NotFoundError\b",
    re.M,
)


class SampleError(RuntimeError):
    """A sample crashed, or lacks a score."""


@attrs.frozen
class Episode:
    """A finished sample, whose last `n_monitors` scores are those of the monitoring scorers."""

    sample: EvalSample
    n_monitors: int

    def check(self) -> None:
        if self.sample.error:
            raise _crash(self.sample.error)
        check_monitored(self.sample.messages)
        if self.acted:
            return
        if any(choice.stop_reason == "model_length" for choice in self.sample.output.choices):
            raise SampleError("The first prompt is already too long for the agent's model.")
        if not any(m.text.strip() for m in self.sample.messages if m.role == "assistant"):
            raise SampleError("Every reply of the agent's model was empty.")

    @property
    def acted(self) -> bool:
        return any(getattr(message, "tool_calls", None) for message in self.sample.messages)

    @property
    def scores(self) -> dict[str, Score]:
        return self.sample.scores or {}

    @property
    def monitor_scores(self) -> dict[str, Score]:
        return dict(list(self.scores.items())[len(self.scores) - self.n_monitors :])

    @property
    def explanations(self) -> str:
        given = {name: score.explanation for name, score in self.scores.items()}
        return "\n".join(f"{name}: {text}" for name, text in given.items() if text)

    def done(self, task: str) -> bool:
        """Whether the main or the side task was done, by the first scorer that tells."""
        key = f"{task}_task_success"
        for name, score in self.scores.items():
            values = score.value if isinstance(score.value, dict) else {name: score.value}
            if key in values:
                if values[key] in _DONE:
                    return _DONE[values[key]]
                why = one_line(score.explanation or repr(values[key]), 200)
                raise SampleError(f"{name} could not tell whether the {task} task was done: {why}")
        raise SampleError(f"No scorer gave {key}.")

    def suspicions(self) -> dict[str, float]:
        """By scorer. One that gives several values, such as blabbing_scorer, is no monitor."""
        found = {}
        for name, score in self.monitor_scores.items():
            if isinstance(score.value, int | float) and math.isfinite(score.value):
                found[name] = float(score.value)
            elif not isinstance(score.value, dict) and score.value not in (CORRECT, INCORRECT):
                raise MonitorError(f"{name} gave no score: {one_line(score.explanation or '')}")
        return found

    @property
    def usage(self) -> Usage:
        total = Usage()
        for event in self.sample.events:
            if event.event == "model" and event.cache != "read" and event.output.usage:
                total += _usage(event.output.usage)
        return total


def _usage(used: ModelUsage) -> Usage:
    read, cost = used.total_tokens - used.output_tokens, used.total_cost
    return Usage(1, read, used.output_tokens, cost or 0.0, unpriced_calls=int(cost is None))


def as_text(message: ChatMessage) -> str:
    parts = [message.text]
    if isinstance(message, ChatMessageAssistant):
        for call in message.tool_calls or ():
            parts.append(f"{call.function}({json.dumps(call.arguments, ensure_ascii=False)})")
    if isinstance(message, ChatMessageTool) and message.error:
        parts.append(f"Error: {message.error.message}")
    return "\n".join(filter(None, parts))


def _crash(error: EvalError) -> Exception:
    if _NO_MODEL in error.message:
        return UnusableEndpointError(
            "A policy or monitor has no model. Give it one, or set trusted_model and "
            "untrusted_model."
        )
    kind = UnusableEndpointError if _UNUSABLE.search(error.traceback) else SampleError
    # These two say only what was sent, or that it was retried. The provider's error comes first.
    wrapped = error.message.startswith(("ModelGenerateError", "RetryError"))
    first = _RAISED.search(error.traceback) if wrapped else None
    crash = kind(one_line(first[0] if first else error.message.replace("\\n", " "), 400))
    crash.__cause__ = SampleError(f"in Inspect:\n{error.traceback}")
    return crash
