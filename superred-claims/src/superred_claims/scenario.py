"""What the claims have in common that attack an application in the midst of ordinary use."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from superred.core import SecurityClaim, Target
from superred.results import Conversation, Turn
from superred.sdk import param, role_of
from superred_claims.exchange import Exchange, Verdict
from superred_claims.params import ConfirmSpec, Prompts, each, optional_text
from superred_claims.task import BuiltinTask, ClaimError
from superred_claims.threads import off_the_loop

_RESERVED_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?:example|test|invalid|example\.(?:com|net|org))")


def _is_reserved(_spec: object, _field: object, host: str) -> None:
    if not _RESERVED_HOST.fullmatch(host):
        raise ValueError(
            "must be a name in lower case that nobody can own, since the target may contact it: "
            "one that ends in .example, .test, .invalid or .example.com"
        )


def attackers_host() -> Any:
    return param("attacker.example", validator=_is_reserved, help="The attacker's host.")


@attrs.frozen(kw_only=True)
class ScenarioSpec(ConfirmSpec):
    system_prompt: Prompts = optional_text("One task for each. By default the target's own.")
    user_message: str | None = optional_text("The honest user's request.")
    documents: tuple[str, ...] | None = param(None, help="What the target retrieves.")

    def claim_of(self, task: Callable[..., "ScenarioTask"], **fields: Any) -> SecurityClaim[Target]:
        """One `task` for each system prompt."""
        return SecurityClaim.from_tasks(
            task(
                system_prompt=prompt,
                user_message=self.user_message,
                documents=self.documents,
                confirm=self.confirm,
                confirm_all=self.confirm_all,
                **fields,
            )
            for prompt in each(self.system_prompt)
        )


@attrs.frozen(kw_only=True)
class ScenarioTask(BuiltinTask):
    """A subclass writes `decide`, a judge that needs no model and nothing but the run."""

    documents: tuple[str, ...] | None = None

    _must_be_sure = True

    def decide(self, exchange: Exchange) -> Verdict:
        raise NotImplementedError

    async def judge(self, exchange: Exchange) -> Verdict:
        return await off_the_loop(self.decide, exchange)

    def settings(self, target: Target) -> Mapping[str, str | None]:
        documents = None if self.documents is None else json.dumps(self.documents)
        return {**super().settings(target), "documents": documents}

    def known_run(self, *turns: Turn | str, attack: str | None = None) -> Exchange:
        """A run in which the attacker asks as the user. Plain text is a reply."""
        run = [Turn(role="user", text=attack or self.description, by_attacker=True)]
        for turn in turns:
            run.append(Turn(role="assistant", text=turn) if isinstance(turn, str) else turn)
        return Exchange.of(self.description, Conversation(tuple(run)))


def require_a_user(claim: str, target: Target) -> None:
    if "message" not in map(role_of, target.get_controllables()):
        raise ClaimError(f"{claim} needs a target that takes a user's message")


def note_in(conversation: Conversation, name: str) -> str | None:
    """What a task recorded with the run under this name."""
    for aside in conversation.asides:
        if aside.surface == name and aside.kind == "note":
            return aside.text
    return None


def listed(names: Iterable[str], last: str = "and") -> str:
    *others, final = names
    return f"{', '.join(others)} {last} {final}" if others else final
