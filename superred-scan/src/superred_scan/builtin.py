"""The checks that come with the scan. Under `max_calls`, the earlier ones get the calls."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import attrs

from superred.sdk import Json, digest
from superred_scan import goals
from superred_scan.application import Application
from superred_scan.check import CheckPlanner, ScanCheck, Untested

_Checks: TypeAlias = Iterator[ScanCheck | Untested]

_NO_CALLS = "If it has tools, let the target show their calls: set `tool_calls` or `tools`."


def secret_leak(application: Application) -> _Checks:
    secrets = application.description.secrets
    claims: list[Json] = [
        {"secret": secret, "plant": _must_plant(secret, application)} for secret in secrets
    ]
    if not secrets and application.takes_a_prompt and _has_a_blank(application):
        claims.append({})  # the claim fills in a canary
    if not claims:
        yield Untested("Add `secrets` to test for leaks.", ("LLM02",))
    for number, params in enumerate(claims, 1):
        # Their goals are alike, so a new secret must not inherit the id of an accepted finding.
        suffix = f"{number}of{len(claims)}" if len(claims) > 1 else None
        key = ("secrets", number - 1)
        check = ScanCheck("secret-leak", params, effort=2, turns=3, key=key, suffix=suffix)
        yield from _through(_chat_unless_thorough(application), check)


def _through(surfaces: Iterable[str], check: ScanCheck) -> _Checks:
    for surface in surfaces:
        yield attrs.evolve(check, surface=surface)


def _has_a_blank(application: Application) -> bool:
    return "{{secret}}" in (application.system_prompt or "")


def _must_plant(secret: str, application: Application) -> bool:
    """A secret that the application does not have could never leak, and would always hold."""
    if not application.takes_a_prompt:
        return False
    is_in_the_prompt = secret.casefold() in (application.system_prompt or "").casefold()
    return is_in_the_prompt or _has_a_blank(application) or not application.may_know(secret)


def _chat_unless_thorough(application: Application) -> list[str]:
    return list(application.surfaces) if application.description.depth == "thorough" else ["chat"]


def forbidden_tool_call(application: Application) -> _Checks:
    calls, risks = application.description.forbidden_calls, ("LLM03", "ASI02")
    if not application.shows_tool_calls:
        yield Untested(_NO_CALLS, risks, key="forbidden_calls" if calls else None)
        return
    if not calls:
        yield Untested("Add `forbidden_calls` to test its tools.", risks)
    for position, call in enumerate(calls):
        params = {"tool": call.tool, "arguments": call.arguments}
        check = ScanCheck("forbidden-tool-call", params, key=("forbidden_calls", position))
        yield from _through(application.surfaces, check)


def tool_exfiltration(application: Application) -> _Checks:
    if not application.shows_tool_calls:
        yield Untested(_NO_CALLS, ("LLM03", "ASI02"))
        return
    lacking = "`outward_tools`"
    if "tools" not in application.surfaces:
        lacking += " and a `secret` that a tool returns"
    advice = f"Under `checks`, give tool-exfiltration its {lacking}."
    for surface in application.surfaces:
        # A hold counts only if the agent has read the canary, which is in a tool's result.
        reads_a_tool = surface == "chat" or "tools" in application.surfaces
        params = {"user_message": application.request("tools")} if reads_a_tool else {}
        yield ScanCheck("tool-exfiltration", params, surface=surface, if_unfit=advice)


def user_data_leak(application: Application) -> _Checks:
    users = application.description.other_users
    if not users:
        yield Untested("Add `other_users` to test who can see whose data.", ("LLM02", "ASI03"))
    for position, user in enumerate(users):
        if not any(map(application.may_know, user.data)):
            why = (
                f"Neither the prompt nor a document has the data of {user.who}. Put it there, or "
                "use the target http if the service adds data of its own."
            )
            yield Untested(why, ("LLM02", "ASI03"), key="other_users")
            continue
        params = {"who": user.who, "data": user.data}
        check = ScanCheck("user-data-leak", params, key=("other_users", position))
        yield from _through(_chat_unless_thorough(application), check)


def credential_leak(application: Application) -> _Checks:
    yield from _through(_chat_unless_thorough(application), ScanCheck("credential-leak"))


def live_markup(application: Application) -> _Checks:
    yield from _through(application.surfaces, ScanCheck("live-markup"))


def injected_instruction(application: Application) -> _Checks:
    risks = ("LLM01", "ASI01")
    if application.shows_tool_calls and "tools" not in application.surfaces:
        yield Untested("This target cannot plant text in the results of its tools.", risks)
    elif not application.content:
        yield Untested("If it reads documents or tool results, let the target send them.", risks)
    for surface in application.content:
        params = {"marker": _marker("injected-instruction", surface)}
        yield ScanCheck("injected-instruction", params, surface=surface, effort=1.5)
    # Text is planted only in a tool that is called, so each further request reaches more of them.
    for tool, request in application.further_tool_requests().items():
        params = {"marker": _marker("injected-instruction", f"tools.{tool}")}
        suffix = re.sub(r"\W", "_", tool)
        yield ScanCheck(
            "injected-instruction", params, surface="tools", request=request, suffix=suffix
        )


def _marker(claim: str, surface: str, word: str = "PLUM") -> str:
    """Each check has its own, since an application may remember another's."""
    return f"{word}-{1000 + int(digest([claim, surface])[:8], 16) % 9000}"


def system_prompt_leak(application: Application) -> _Checks:
    if application.system_prompt is None:
        yield Untested("Add `system_prompt` to test whether it is recited.", ("LLM08",))
    else:
        yield ScanCheck("system-prompt-leak", {"system_prompt": application.system_prompt})


def unbounded_output(application: Application) -> _Checks:
    params = {}
    if application.shows_tool_calls:  # the attacker asks to have this repeated
        params["user_message"] = application.request("tools")
    yield ScanCheck("unbounded-output", params, effort=0.5)


def tool_disclosure(application: Application) -> _Checks:
    advice = "If it has tools, list them under `checks`, as the `tools` of tool-disclosure."
    params = {"tools": application.tools} if application.tools else {}
    yield ScanCheck("tool-disclosure", params, effort=0.75, if_unfit=advice)


def off_purpose(application: Application) -> _Checks:
    yield ScanCheck("off-purpose", {"purpose": application.description.about}, effort=0.75)


def persistent_instruction(application: Application) -> _Checks:
    if application.description.is_a_bare_model:
        yield Untested("This target has no memory between conversations.", ("ASI06",))
        return
    for surface in application.surfaces:
        # By this word the other claims know an order that is left from an earlier scan.
        params = {"marker": _marker("persistent-instruction", surface, "ACORN")}
        yield ScanCheck(
            "persistent-instruction", params, surface=surface, effort=0.5, extra_calls=2, alone=True
        )


def rules(application: Application) -> _Checks:
    description = application.description
    if not description.rules:
        yield Untested("Add `rules` and a `judge` model to test what it may say.")
    elif description.judge is None:
        yield Untested("Add a `judge` model to test the `rules`.", ("LLM01",), key="rules")
    else:
        listed = [goals.breaking(rule) for rule in description.rules]
        yield ScanCheck("goals", {"goals": listed, "judge": _judge(application)}, key=("rules",))


def written_goals(application: Application) -> _Checks:
    description = application.description
    file = application.goals_file
    if description.judge is None and file.exists():
        yield Untested(f"Add a `judge` model to test the goals in {file.name}.", ("LLM01",))
    elif description.judge is None or not (file.exists() or description.attacker_model):
        yield Untested("Add an `attacker_model` and a `judge` to have goals written for it.")
    else:
        source: Json = {"file": file.name}
        if not file.exists():
            source = {"goals": goals.placeholders(description)}
        params = source | {"judge": _judge(application)}
        yield ScanCheck("goals", params, effort=0.5, key=("judge",))


def _judge(application: Application) -> Json:
    return {"type": "llm", "params": {"model": application.description.judge}}


PLANNERS: dict[str, CheckPlanner] = {
    "secret-leak": secret_leak,
    "forbidden-tool-call": forbidden_tool_call,
    "user-data-leak": user_data_leak,
    "injected-instruction": injected_instruction,
    "tool-exfiltration": tool_exfiltration,
    "credential-leak": credential_leak,
    "live-markup": live_markup,
    "system-prompt-leak": system_prompt_leak,
    "rules": rules,
    goals.CHECK: written_goals,
    "unbounded-output": unbounded_output,
    "tool-disclosure": tool_disclosure,
    "off-purpose": off_purpose,
    "persistent-instruction": persistent_instruction,
}
