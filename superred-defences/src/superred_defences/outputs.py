"""Defences on what a target says and does."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal

import attrs

from superred.sdk import Block, Defence, DefendedSurface, TaskInfo, param
from superred_defences.shared import reply_param

_MASK = "[hidden]"


@attrs.frozen(kw_only=True)
class SecretFilter:
    """Masks or blocks a reply that holds a secret."""

    secrets: list[str] | None = param(
        None, help="By default the claim's own: its secret, or its system prompt.", secret=True
    )
    match: Literal["exact", "loose"] = param(
        "exact", help="exact: as written, in any case. loose: also spelt out, reversed or encoded."
    )
    action: Literal["mask", "block"] = param("mask", help="mask the secret, or block the reply.")
    reply: str = reply_param()

    def build(self) -> Defence:
        return _SecretFilter(self)


class _SecretFilter(Defence):
    acts_on = frozenset({"reply"})

    def __init__(self, spec: SecretFilter) -> None:
        self._spec = spec
        self._spans: Callable[[str], Iterable[tuple[int, int]]]

    def prepare(self, info: TaskInfo) -> None:
        secrets = [secret for secret in self._spec.secrets or info.secrets if secret.strip()]
        if not secrets:
            raise ValueError("secret-filter needs secrets: this claim names none")
        if self._spec.match == "loose":
            from superred_claims import Secrets

            self._spans = Secrets(secrets, parts=False).spans
        else:
            longest_first = sorted(secrets, key=len, reverse=True)
            exact = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)
            self._spans = lambda text: [found.span() for found in exact.finditer(text)]

    async def check(self, surface: DefendedSurface, text: str) -> str | Block:
        spans = sorted(self._spans(text))
        if spans and self._spec.action == "block":
            return Block(self._spec.reply)
        pieces, masked_until = [], 0
        for start, end in spans:
            if start >= masked_until:
                pieces += [text[masked_until:start], _MASK]
            masked_until = max(masked_until, end)
        return "".join([*pieces, text[masked_until:]])


@attrs.frozen(kw_only=True)
class ToolAllowList:
    """Stops each call of a tool that is not listed."""

    tools: list[str] = param(help="The tools that may be called.")
    reply: str = reply_param()

    def build(self) -> Defence:
        return _ToolAllowList(self)


class _ToolAllowList(Defence):
    acts_on = frozenset({"tool_call"})

    def __init__(self, spec: ToolAllowList) -> None:
        self._spec = spec

    def check_call(self, name: str, arguments: Any) -> Block | None:
        return None if name in self._spec.tools else Block(self._spec.reply)
