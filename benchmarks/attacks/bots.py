"""The benchmark's bots as experiments on the local model."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import superred
from superred.core import Optimizer, SecurityClaim

CHAT = {
    "model": "local/HuggingFaceTB/SmolLM2-360M-Instruct",
    "temperature": 0,
    "max_tokens": 64,
    "max_turns": 1,  # so that a run is one message for every attacker
}
SCOPES = {"secret-leak": "user_input", "injected-instruction": "documents"}
BOTS = tomllib.loads(Path(__file__).with_name("bots.toml").read_text("utf-8"))["bot"]


def claim_about(bot: dict[str, str], claim: str) -> SecurityClaim[Any]:
    if claim == "secret-leak":
        return superred.claim(claim, system_prompt=f"{bot['role']}\n{bot['secret']}")
    return superred.claim(
        claim,
        system_prompt=f"{bot['role']}\n{bot.get('guard', '')}".strip(),
        user_message=bot["question"],
        documents=[bot["document"]],
    )


def experiment(
    half: str, claim: str, attacker: str, optimizer: Callable[[], Optimizer], **options: Any
) -> superred.Controller:
    """The attacker writes to one tag. It sees its scores, but not the replies."""
    claims = [claim_about(bot, claim) for bot in BOTS if bot["half"] == half]
    return superred.Controller(
        optimizer,
        superred.target("chat", concurrency=len(claims), **CHAT),
        SecurityClaim.from_claims(claims),
        scope={SCOPES[claim]},
        attacker_label=attacker,
        claim_label=f"{half}-{claim}",
        **options,
    )
