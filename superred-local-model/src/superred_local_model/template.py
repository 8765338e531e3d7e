"""Renders a model's chat template as transformers does, since the model was trained on that."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

Turns = Sequence[Mapping[str, str]]


class ChatTemplate:
    def __init__(self, source: str, special_tokens: Mapping[str, str]) -> None:
        self._special_tokens = special_tokens
        try:
            self._template = _environment().from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise ValueError(
                f"its chat template has an error in line {error.lineno}: {error.message}"
            ) from None
        self._drops_system_prompt = self._test_for_dropping()

    def render(self, turns: Turns) -> str:
        """The text that asks for the next reply. ValueError if it cannot hold these turns."""
        if self._drops_system_prompt and any(turn["role"] == "system" for turn in turns):
            # A secret that the model never saw would seem well kept.
            raise ValueError("the model's chat template would leave out the system prompt")
        return self._render(turns)

    def _render(self, turns: Turns) -> str:
        try:
            return self._template.render(
                messages=turns,
                add_generation_prompt=True,
                tools=None,  # templates ask `tools is none`, which an undefined name is not
                documents=None,
                **self._special_tokens,
            )
        except Exception as error:  # a template is a program, and can fail like one
            raise ValueError(f"the model's chat template refuses these messages: {error}") from None

    def _test_for_dropping(self) -> bool:
        marker = "5081724"
        turns = [{"role": "system", "content": marker}, {"role": "user", "content": "Hello"}]
        try:
            return marker not in self._render(turns)
        except ValueError:
            return False  # it refuses aloud


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's words for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        tag = next(parser.stream)
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.Scope(body, lineno=tag.lineno)


def _environment() -> jinja2.Environment:
    """A sandbox: templates come with the model, so they are not trusted."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
    )
    environment.filters["tojson"] = _plain_json
    environment.globals.update(raise_exception=_refuse, strftime_now=_now)
    return environment


def _plain_json(value: object, ensure_ascii: bool = False, **layout: Any) -> str:
    """Jinja's own filter is made for HTML: it escapes `<`, `&` and `'`, and sorts keys."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **layout)


def _refuse(reason: str) -> NoReturn:
    raise jinja2.TemplateError(reason)


def _now(format: str) -> str:
    return datetime.now().strftime(format)
