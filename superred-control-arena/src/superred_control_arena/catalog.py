"""The names that a file may use, as catalog.toml lists them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import attrs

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
    tables = {name: table for named in kinds.values() for name, table in named.items()}

    def complete(table: dict[str, Any]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for layer in [*(complete(tables[name]) for name in table.get("like", ())), table]:
            for key, value in layer.items():
                merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
        merged.pop("like", None)
        return merged

    return {
        name: Entry(kind, **complete(table))
        for kind, named in kinds.items()
        if kind != "group"
        for name, table in named.items()
    }
