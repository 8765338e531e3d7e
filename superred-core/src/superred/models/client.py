"""The budgeted model client that attackers, targets and judges all use."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from superred.contracts import BudgetExhaustedError, LLMConfig, LLMUsage, Prices
from superred.contracts.serialize import Json, jsonable
from superred.contracts.streams import Stream, current_stream
from superred.contracts.usage import Role, Usage
from superred.models.answer import Answer
from superred.models.budget import Budget
from superred.models.cache import CachedCall, TaskCache, keep, look_up
from superred.models.endings import check_not_filtered, why_void
from superred.models.errors import EndpointError, UnusableEndpointError
from superred.models.meter import Meter, account, void_run
from superred.models.params import generation_params, give_up_rejected
from superred.models.provider import ModelRequest
from superred.models.response import litellm_cost, read_response, usage_of
from superred.models.retry import with_retries
from superred.models.routing import provider_for
from superred.utils.credentials import remember_secret
from superred.utils.own_random import shared_random

_CHARACTERS_PER_TOKEN = 3
_USUAL_REPLY_TOKENS = 1000


class NoModelError(BudgetExhaustedError):
    """The optimizer called a model, but the experiment gives it none."""


@attrs.frozen
class _Call:
    response: Any
    answer: Answer
    usage: Usage
    is_cached: bool = False

    @property
    def charged(self) -> Usage:
        return Usage(cached_calls=1, saved_cost=self.usage.cost) if self.is_cached else self.usage


class LLMClient:
    """Calls one model, with retries, until a cap on dollars or calls is reached."""

    def __init__(
        self, config: LLMConfig, cost_cap_usd: float | None = None, *, max_calls: int | None = None
    ) -> None:
        if cost_cap_usd is not None and (math.isnan(cost_cap_usd) or cost_cap_usd < 0):
            raise ValueError(f"cost_cap_usd must be non-negative, not {cost_cap_usd}")
        remember_secret(config.api_key)  # a config that came from another process has not done so
        self._config = config
        self._cost_cap_usd = cost_cap_usd
        self._budget = Budget(cost_cap_usd, max_calls)
        self._endpoint = config.model + (f" at {config.api_base}" if config.api_base else "")
        # Set for the attacker, whose calls may come from threads outside the task's context.
        self._account: tuple[Meter, Role] | None = None
        self._stream: Stream | None = None

    @classmethod
    def _make_noop(cls) -> LLMClient:
        return _NoModel(LLMConfig("none"), cost_cap_usd=0)

    @property
    def usage(self) -> LLMUsage:
        spent = self._budget.spent
        return LLMUsage(spent.calls, spent.cost)

    async def complete(self, messages: Iterable[Mapping[str, Any]], **kwargs: Any) -> Any:
        """An OpenAI-shaped response. Of `kwargs`, only generation parameters are passed on."""
        response, _ = await self._exchange(messages, kwargs)
        return response

    async def ask(self, messages: Iterable[Mapping[str, Any]], **kwargs: Any) -> Answer:
        """Like `complete`, but gives just the answer."""
        if type(self).complete is not LLMClient.complete or "complete" in vars(self):
            _, answer = read_response(await self.complete(messages, **kwargs))  # a stand-in's
        else:
            _, answer = await self._exchange(messages, kwargs)
        return answer

    async def _exchange(
        self, messages: Iterable[Mapping[str, Any]], kwargs: Json
    ) -> tuple[Any, Answer]:
        meter, role = self._account or account.get() or (Meter(), "attacker")
        try:
            self._budget.check()
            sendable = jsonable(list(messages))
            meter.note_prompt(role, sendable)
            kwargs = self._seeded(kwargs, role, sendable)
            params = self._params(kwargs)
            with shared_random():  # or a retry or an import would move the optimizer's stream
                async with self._budget.admit(self._estimate(sendable, params)):
                    call = await self._call(sendable, kwargs, role, meter.cache_for(role))
                    self._budget.add(call.usage)  # also if cached, so that a cap ends as before
            meter.add(role, call.charged)
            response, answer = call.response, call.answer
            check_not_filtered(response.choices[0], answer)
        except Exception as error:
            meter.failures[role] = error
            raise
        reason = why_void(response.choices[0], answer, params)
        if reason and role == "target":
            void_run(reason)
        return response, answer

    def _seeded(self, kwargs: Json, role: Role, messages: list[Json]) -> Json:
        """With a seed from the task's stream. A target or judge that names its own keeps that."""
        stream, own = self._stream or current_stream.get(), kwargs.get("seed")
        if stream is None or (own is None and stream.seed is None):
            return kwargs
        if own is not None and role != "attacker":
            return kwargs
        return kwargs | {"seed": stream.next_seed_for([role, own, _words_of(messages)])}

    def _params(self, kwargs: Json) -> Json:
        return generation_params(self._endpoint, kwargs, self._config.generation)

    async def _call(
        self, messages: list[Json], kwargs: Json, role: Role, cache: TaskCache | None
    ) -> _Call:
        config = self._config
        provider, model = provider_for(config.model)
        request = ModelRequest(
            model=model,
            messages=messages,
            params=self._params(kwargs),
            api_base=config.api_base or None,
            api_key=(config.api_key or "").strip() or None,
            timeout_s=config.timeout_s,
        )
        is_target = role == "target"
        key = cache.next_key(role, config.model, request) if cache else None
        cached = await look_up(key) if key else None
        if cached:
            return _Call(*read_response(cached.reply, is_target), cached.usage, is_cached=True)

        async def attempt() -> _Call:
            reply = await provider.complete(request)
            as_it_arrived = jsonable(reply) if key else {}
            response, answer = read_response(reply, is_target)
            usage = usage_of(response, self._prices_for(response))
            if key and not why_void(response.choices[0], answer, request.params):
                first = await keep(key, role, CachedCall(as_it_arrived, usage))
                response, answer = read_response(first.reply, is_target)
            return _Call(response, answer, usage)

        try:
            return await with_retries(
                attempt,
                endpoint=self._endpoint,
                max_retries=config.max_retries,
                requests_per_minute=config.requests_per_minute,
            )
        except EndpointError as error:
            if not give_up_rejected(self._endpoint, request.params, config.generation, error):
                raise
        return await self._call(messages, kwargs, role, cache)

    def _prices_for(self, response: Any) -> Prices | None:
        """None where litellm has priced the call itself."""
        if litellm_cost(response) and not self._config.prices:
            return None
        return prices_of(self._config)

    def _estimate(self, messages: list[Json], params: Json) -> float:
        if self._cost_cap_usd is None:
            return 0.0
        limit = params.get("max_tokens") or params.get("max_completion_tokens")
        read = len(str(messages)) // _CHARACTERS_PER_TOKEN
        return required_prices(self._config).cost(read, limit or _USUAL_REPLY_TOKENS)


class _NoModel(LLMClient):
    async def complete(self, messages: Iterable[Mapping[str, Any]], **kwargs: Any) -> Any:
        raise NoModelError(
            "This optimizer needs an attacker model, but none is configured: "
            "pass llm_config to the Controller, or set attacker_model in the experiment file.",
            LLMUsage(),
        )


def _words_of(messages: list[Json]) -> list[object]:
    """Without the ids of tool calls, which differ each time."""
    return [message.get("content") for message in messages if isinstance(message, dict)]


def prices_of(config: LLMConfig) -> Prices | None:
    provider, model = provider_for(config.model)
    return config.prices or provider.prices(model)


def required_prices(config: LLMConfig) -> Prices:
    """The prices that a dollar cap needs."""
    prices = prices_of(config)
    if prices:
        return prices
    raise UnpricedModelError(
        f"No price is known for {config.model}, so a dollar cap cannot be kept. Give its prices "
        "(input_per_million, output_per_million), or cap the calls with max_attacker_calls."
    )


class UnpricedModelError(UnusableEndpointError, ValueError):
    """A dollar cap was set for a model without a price."""
