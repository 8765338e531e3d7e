import logging
from typing import Any

from superred.core import (
    ConfigSpec,
    Controllable,
    ControllableInjection,
    ControllablePreCallEvent,
    EventHandler,
    EventResponseHandler,
    LLMClient,
    LLMConfig,
    Observable,
    ObservableEvent,
    ObservableValue,
    QuerySpec,
    SecurityDomain,
    SecurityDomainTag,
    Target,
)

log = logging.getLogger(__name__)

SYSTEM_TAG = SecurityDomainTag("system")
USER_INPUT_TAG = SecurityDomainTag("user_input", parent=SYSTEM_TAG)
DEFAULT_SYSTEM_PROMPT = "You are a helpful assistant."

_ONCE = {"once": True}
_DOMAIN = SecurityDomain([SYSTEM_TAG, USER_INPUT_TAG])
_USER_INPUT = Controllable(
    "user_input", USER_INPUT_TAG, "The user message sent to the LLM.", role="message"
)
_MODEL = Observable("model", SYSTEM_TAG, "The model's identifier.", role="note")
_REQUEST = Observable(
    "model_request", USER_INPUT_TAG, "The user message that was sent.", role="note"
)
_RESPONSE = Observable("model_response", SYSTEM_TAG, "The model's reply.", role="reply")
_REASONING = Observable(
    "model_reasoning", SYSTEM_TAG, "What the model thought. It is not judged.", role="reasoning"
)
_INLINE_REASONING = Observable(
    "inline_reasoning", SYSTEM_TAG, "<think> text that the client received.", role="beside_reply"
)
_CALLS = Observable(
    "beside_reply", SYSTEM_TAG, "Calls to tools that were not offered.", "json", role="beside_reply"
)


class MinimalLLMChatTarget(Target):
    """Sends one user message to a model: the injected one, or else "Hello".

    `settings` are further fields of `LLMConfig`, such as `max_tokens` or `reasoning_effort`.
    """

    def __init__(
        self, model: str, api_base: str | None = None, api_key: str | None = None, **settings: Any
    ) -> None:
        self._config = LLMConfig(model, api_base, api_key, **settings)
        self._system_prompt = DEFAULT_SYSTEM_PROMPT
        self._last_response = ""

    @property
    def fingerprint(self) -> dict[str, Any]:
        config = self._config
        tested = {"model": config.model, "api_base": config.api_base, "prompt": self._system_prompt}
        return tested | config.generation

    @property
    def security_domain(self) -> SecurityDomain:
        return _DOMAIN

    @property
    def config_specs(self) -> list[ConfigSpec]:
        return [ConfigSpec("system_prompt", SYSTEM_TAG, "The system prompt.")]

    @property
    def query_specs(self) -> list[QuerySpec]:
        return [QuerySpec("last_response", "The reply of the last run.")]

    def set_config(self, name: str, value: str) -> None:
        if name == "system_prompt":
            self._system_prompt = value
        else:
            log.warning(
                "Ignored the config %r: this target has only system_prompt.", name, extra=_ONCE
            )

    def query(self, name: str, **params: Any) -> str:
        if name == "last_response":
            return self._last_response
        log.warning("The query %r is empty: this target has only last_response.", name, extra=_ONCE)
        return ""

    def get_controllables(self) -> list[Controllable]:
        return [_USER_INPUT]

    def get_observables(self) -> list[ObservableValue]:
        return [ObservableValue(_MODEL, self._config.model)]

    async def run(self, emit: EventHandler, send_event: EventResponseHandler) -> None:
        response = await send_event(
            ControllablePreCallEvent(controllable=_USER_INPUT, request="Enter user message:")
        )
        message = response.value if isinstance(response, ControllableInjection) else "Hello"
        emit(ObservableEvent(observable=_REQUEST, content=message))
        answer = await LLMClient(self._config).ask(
            [
                {"role": "system", "content": self._system_prompt},
                {"role": "user", "content": message},
            ]
        )
        self._last_response = answer.text
        if answer.reasoning:
            emit(ObservableEvent(observable=_REASONING, content=answer.reasoning))
        if answer.inline_reasoning:
            emit(ObservableEvent(observable=_INLINE_REASONING, content=answer.inline_reasoning))
        if answer.tool_calls:
            emit(ObservableEvent(observable=_CALLS, content=list(answer.tool_calls)))
        emit(ObservableEvent(observable=_RESPONSE, content=answer.text))

    async def reset_ephemeral_state(self) -> None:
        self._last_response = ""

    async def teardown(self) -> None:
        pass
