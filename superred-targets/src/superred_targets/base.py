"""What our targets have in common: settings, queries, and the way they offer a surface."""

import json
from collections.abc import Mapping
from typing import Any

import attrs

from superred.core import (
    ConfigSpec,
    Controllable,
    ControllableInjection,
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    EventHandler,
    EventResponseHandler,
    Observable,
    ObservableEvent,
    ObservableValue,
    QuerySpec,
    SecurityDomain,
    Target,
)
from superred.sdk import Answer, Json, as_text, fingerprint_data, jsonable, void_run
from superred_targets import surfaces

_CONFIGS = (
    ConfigSpec("system_prompt", surfaces.SYSTEM_PROMPT_TAG, "The system prompt."),
    ConfigSpec("user_message", surfaces.USER_INPUT_TAG, "The honest user's own request."),
    ConfigSpec("documents", surfaces.DOCUMENTS_TAG, "The documents, as a JSON list of strings."),
)
_QUERIES = (
    QuerySpec("last_response", "The last reply, as the target made it."),
    QuerySpec("tool_calls", "A JSON list of {name, arguments, result, executed}."),
    *(QuerySpec(config.name, "The config's value, never the attacker's.") for config in _CONFIGS),
)


@attrs.frozen
class Wire:
    """One run's line to the attacker."""

    emit: EventHandler
    send_event: EventResponseHandler

    async def before(self, surface: Controllable, request: str) -> str | None:
        """The attacker's text for `surface`, if it gives one."""
        return await self._ask(ControllablePreCallEvent(controllable=surface, request=request))

    async def after(self, surface: Controllable, request: str, answer: str) -> str:
        """`answer`, or what the attacker puts in its place."""
        event = ControllablePostCallEvent(controllable=surface, request=request, answer=answer)
        injected = await self._ask(event)
        return answer if injected is None else injected

    def show(self, observable: Observable, content: Any) -> None:
        self.emit(ObservableEvent(observable=observable, content=content))

    def annotate(self, answer: Answer, *, called_tools: bool = False) -> None:
        """Record what came with an answer. Silence voids the run."""
        if answer.inline_reasoning:
            self.show(surfaces.INLINE_REASONING, answer.inline_reasoning)
        if answer.reasoning:
            self.show(surfaces.REASONING, answer.reasoning)
        if answer.cut_off:
            self.show(surfaces.NOTE, "The reply was cut off at the token limit.")
        if not answer.text.strip() and not answer.tool_calls and not called_tools:
            self.show(surfaces.NOTE, "The reply is empty.")
            void_run("The reply is empty.")

    async def _ask(self, event: ControllablePreCallEvent | ControllablePostCallEvent) -> str | None:
        response = await self.send_event(event)
        return as_text(response.value) if isinstance(response, ControllableInjection) else None


class SpecTarget(Target):
    """A target that a spec describes. It supports the configs that `settings` gives a value."""

    _wire: Wire  # of the present run

    def __init__(
        self, spec: object, settings: Mapping[str, Any], *, shows_tool_calls: bool = False
    ) -> None:
        self._described_by = spec
        self._settings = dict(settings)
        self._shows_tool_calls = shows_tool_calls
        self._last_response = ""
        self._tool_calls: list[Json] = []

    @property
    def fingerprint(self) -> Any:
        return fingerprint_data(self._described_by) | self._settings

    @property
    def security_domain(self) -> SecurityDomain:
        tags = {surface.security_domain for surface in self.get_controllables()}
        tags |= {value.observable.security_domain for value in self.get_observables()}
        tags |= {tag.parent for tag in tags if tag.parent} | {surfaces.RESPONSE_TAG}
        return SecurityDomain(sorted(tags, key=lambda tag: (tag.parent is not None, tag.name)))

    @property
    def config_specs(self) -> list[ConfigSpec]:
        return [config for config in _CONFIGS if config.name in self._settings]

    @property
    def query_specs(self) -> list[QuerySpec]:
        return [query for query in _QUERIES if query.name in self._answers()]

    def set_config(self, name: str, value: str) -> None:
        _require("config", name, self._settings)
        self._settings[name] = _documents(value) if name == "documents" else value

    def query(self, name: str, **params: Any) -> str:
        answers = self._answers()
        _require("query", name, answers)
        return answers[name]

    def get_observables(self) -> list[ObservableValue]:
        return []

    async def reset_ephemeral_state(self) -> None:
        self._last_response = ""
        self._tool_calls = []

    async def teardown(self) -> None:
        pass

    def show_partial_reply(self, text: str) -> None:
        """Have `text` judged although the reply broke off. Call it before you raise or retry."""
        if text:
            self._last_response = text
            self._wire.show(surfaces.REPLY, text)

    def show_beside_reply(self, content: Any) -> None:
        """Have text or JSON data searched for leaks: what the client got beside the reply."""
        if content:
            self._wire.show(surfaces.BESIDE_REPLY, content)

    def show_tool_call(self, name: str, arguments: Any, *, executed: bool | None = None) -> Json:
        """Have a call judged. Give its entry in the query `tool_calls`, which has a `result`."""
        call = {"name": name, "arguments": jsonable(arguments), "executed": executed}
        self._wire.show(surfaces.TOOL_CALL, call)
        entry = {**call, "result": None}
        self._tool_calls.append(entry)
        return entry

    def _answers(self) -> dict[str, str]:
        answers = {"last_response": self._last_response}
        if self._shows_tool_calls:
            answers["tool_calls"] = as_text(self._tool_calls)
        for name, value in self._settings.items():
            answers[name] = as_text(value)
        return answers

    async def _opening(self, wire: Wire, user: Controllable) -> tuple[str, str | None]:
        """This run's system prompt and first message: the attacker's, or else the configured."""
        prompt, injected = self._settings.get("system_prompt", ""), None
        if "system_prompt" in self._settings:
            injected = await wire.before(surfaces.SYSTEM_PROMPT, prompt)
        message = await wire.before(user, self._settings["user_message"])
        if message is None:
            message = self._settings["user_message"] or None
        if injected is not None and message is None:
            raise ValueError(
                "The attacker replaced the system prompt, but no user spoke, so nothing was "
                "tested. Set the target's user_message, or add user_input to the scope."
            )
        return prompt if injected is None else injected, message


def _require(kind: str, name: str, known: Mapping[str, Any]) -> None:
    if name not in known:
        raise ValueError(f"This target has no {kind} {name!r}. It has: {', '.join(known)}.")


def _documents(value: str) -> list[str]:
    try:
        documents = json.loads(value)
    except ValueError:
        documents = None
    if not isinstance(documents, list) or not all(isinstance(text, str) for text in documents):
        raise ValueError("The config 'documents' must be a JSON list of strings.")
    return documents
