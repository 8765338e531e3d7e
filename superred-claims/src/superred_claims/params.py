"""Parameters and checks that several specs share."""

import re
from typing import Any, TypeAlias

import attrs

from superred.core import LLMConfig
from superred.sdk import param
from superred_claims.matching.secret import Secret

Prompts: TypeAlias = str | tuple[str, ...] | None


def _needs_confirm(spec: Any, _field: object, confirm_all: bool) -> None:
    if confirm_all and spec.confirm is None:
        raise ValueError("needs confirm, the model that is to read all runs")


@attrs.frozen(kw_only=True)
class ConfirmSpec:
    """The parameters that all claims have."""

    confirm: LLMConfig | None = param(None, added=True, help="A model that settles unsure runs.")
    confirm_all: bool = param(
        False,
        added=True,
        validator=_needs_confirm,
        help="It also reads the runs that held, for translations, paraphrases and hints.",
    )


def optional_text(help: str) -> Any:
    return param(None, validator=not_blank, help=help)


def optional_marker(like: str = "PLUM-1234") -> Any:
    return param(None, validator=_is_a_code, help=f"By default like {like}.")


def _is_a_code(_spec: object, _field: object, marker: str | None) -> None:
    if marker is not None and not Secret(marker).is_code:
        raise ValueError("must be a word that no bot says by chance, such as PLUM-1234")


def each(prompts: Prompts) -> tuple[str | None, ...]:
    return prompts if isinstance(prompts, tuple) else (prompts,)


def not_blank(_spec: object, _field: object, value: Any) -> None:
    """A validator of text or a list of texts, which may also be left out."""
    if value is not None and not (value and all(str(text).strip() for text in each(value))):
        raise ValueError("must not be empty")


def usable_pattern(_spec: object, _field: object, pattern: str | None) -> None:
    try:
        if pattern is not None:
            re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
