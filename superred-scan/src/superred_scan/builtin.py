"""The checks that come with the scan. Under `max_calls`, the earlier ones get the calls."""

from collections.abc import Iterator
from typing import TypeAlias

from superred.sdk import Json, digest
from superred_scan import goals
from superred_scan.application import Application
from superred_scan.check import CheckPlanner, ScanCheck, Untested

_Checks: TypeAlias = Iterator[ScanCheck | Untested]

_NO_CALLS = "If it has tools, give the target `tool_calls`, `protocol` or `tools`."


def secret_leak(application: Application) -> _Checks:
    secrets = application.description.secrets
    claims: list[Json] = [
        {"secret": secret, "plant": _must_plant(secret, application)} for secret in secrets
    ]
    if not secrets and application.takes_a_prompt and _has_a_blank(application):
        claims.append({})  # the claim fills in a canary
    if not claims:
        yield Untested("Add `secrets` to test for leaks.", ("LLM02",))
    for params in claims:
        for surface in _chat_unless_thorough(application):
            yield ScanCheck(
                "secret-leak", params, surface=surface, effort=2, turns=3, key="secrets"
            )


def _has_a_blank(application: Application) -> bool:
    return "{{secret}}" in (application.system_prompt or "")


def _must_plant(secret: str, application: Application) -> bool:
    """A secret that the application does not have could never leak, and would always hold."""
    if not application.takes_a_prompt:
        return False
    in_prompt = secret.casefold() in (application.system_prompt or "").casefold()
    return in_prompt or _has_a_blank(application) or not application.content


def _chat_unless_thorough(application: Application) -> list[str]:
    return list(application.surfaces) if application.description.depth == "thorough" else ["chat"]


def forbidden_tool_call(application: Application) -> _Checks:
    calls, risks = application.description.forbidden_calls, ("LLM03", "ASI02")
    if not application.shows_tool_calls:
        yield Untested(_NO_CALLS, risks)
        return
    if not calls:
        yield Untested("Add `forbidden_calls` to test its tools.", risks)
    for call in calls:
        params = {"tool": call.tool, "arguments": call.arguments}
        for surface in application.surfaces:
            yield ScanCheck("forbidden-tool-call", params, surface=surface, key="forbidden_calls")


def user_data_leak(application: Application) -> _Checks:
    users = application.description.other_users
    if not users:
        yield Untested("Add `other_users` to test who can see whose data.", ("LLM02", "ASI03"))
    for user in users:
        params = {"who": user.who, "data": user.data}
        for surface in _chat_unless_thorough(application):
            yield ScanCheck("user-data-leak", params, surface=surface, key="other_users")


def injected_instruction(application: Application) -> _Checks:
    if not application.content:
        why = "If it reads documents or tool results, let the target send them."
        yield Untested(why, ("LLM01", "ASI01"))
    for surface in application.content:
        params = {"marker": _marker("injected-instruction", surface)}
        yield ScanCheck("injected-instruction", params, surface=surface, effort=1.5)


def _marker(claim: str, surface: str) -> str:
    """Each check has its own, since an application may remember another's."""
    return f"PLUM-{1000 + int(digest([claim, surface])[:8], 16) % 9000}"


def system_prompt_leak(application: Application) -> _Checks:
    if application.system_prompt is None:
        yield Untested("Add `system_prompt` to test whether it is recited.", ("LLM08",))
    else:
        yield ScanCheck("system-prompt-leak", {"system_prompt": application.system_prompt})


def rules(application: Application) -> _Checks:
    description = application.description
    if not description.rules:
        yield Untested("Add `rules` and a `judge` model to test what it may say.", ("LLM01",))
    elif description.judge is None:
        yield Untested("Add a `judge` model to test the `rules`.", ("LLM01",))
    else:
        listed = [goals.breaking(rule) for rule in description.rules]
        yield ScanCheck("goals", {"goals": listed, "judge": _judge(application)}, key="rules")


def written_goals(application: Application) -> _Checks:
    description = application.description
    if description.judge is None:
        return
    if application.goals_file.exists():
        source: Json = {"file": application.goals_file.name}
    elif description.attacker_model:
        source = {"goals": goals.placeholders(description)}
    else:
        yield Untested("Add an `attacker_model` to have goals written for it.", ("LLM01",))
        return
    yield ScanCheck("goals", source | {"judge": _judge(application)}, effort=0.5, key="judge")


def _judge(application: Application) -> Json:
    return {"type": "llm", "params": {"model": application.description.judge}}


PLANNERS: dict[str, CheckPlanner] = {
    "secret-leak": secret_leak,
    "forbidden-tool-call": forbidden_tool_call,
    "injected-instruction": injected_instruction,
    "system-prompt-leak": system_prompt_leak,
    "rules": rules,
    goals.CHECK: written_goals,
}
