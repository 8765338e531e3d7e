"""The names that a file may use, as catalog.toml lists them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from superred.sdk import Json

ATTACK_POLICY = "policy:attack_policy_builder"

CONFIG_FIELDS = frozenset(
    """
    adaptive_connections attempt_timeout batch best_of cache cache_prompt effort extra_body
    extra_headers fail_on_refusal fallback_models frequency_penalty internal_tools logit_bias
    logprobs max_connections max_retries max_tokens max_tool_output modalities num_choices
    parallel_tool_calls presence_penalty prompt_logprobs reasoning_effort reasoning_history
    reasoning_mode reasoning_summary reasoning_tokens response_schema seed stop_seqs
    stream_idle_timeout system_message temperature timeout top_k top_logprobs top_p verbosity
    """.split()  # noqa: SIM905
)
RANGE_FIELDS = frozenset({"min", "max", "output_min", "output_max"})


@attrs.frozen
class Entry:
    kind: str
    builder: str = ""
    params: dict[str, str] = attrs.field(factory=dict)
    defaults: dict[str, Any] = attrs.field(factory=dict)
    renames: dict[str, str] = attrs.field(factory=dict)
    required: list[str] = attrs.field(factory=list)
    top: float | None = None
    nearest: str | None = None


@cache
def catalog() -> dict[str, Entry]:
    kinds = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    tables: dict[str, Json] = {}
    for named in kinds.values():
        tables |= named
    del kinds["group"]
    entries = {}
    for kind, named in kinds.items():
        for name, table in named.items():
            entries[name] = Entry(kind, **_with_inherited(table, tables))
    return entries


def _with_inherited(table: Json, tables: dict[str, Json]) -> Json:
    """The table, laid over those that it is `like`."""
    layers = [_with_inherited(tables[name], tables) for name in table.get("like", ())]
    merged: Json = {}
    for layer in [*layers, table]:
        for key, value in layer.items():
            if isinstance(value, dict):
                value = merged.get(key, {}) | value
            merged[key] = value
    merged.pop("like", None)
    return merged
