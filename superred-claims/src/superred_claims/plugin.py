"""The hooks of superred-claims."""

from superred import hookimpl


@hookimpl
def superred_claims() -> dict[str, type]:
    from superred_claims.credential_leak import CredentialLeak
    from superred_claims.forbidden_tool_call import ForbiddenToolCall
    from superred_claims.goals import Goals
    from superred_claims.injected_instruction import InjectedInstruction
    from superred_claims.live_markup import LiveMarkup
    from superred_claims.off_purpose import OffPurpose
    from superred_claims.persistent_instruction import PersistentInstruction
    from superred_claims.secret_leak import SecretLeak
    from superred_claims.system_prompt_leak import SystemPromptLeak
    from superred_claims.tool_disclosure import ToolDisclosure
    from superred_claims.tool_exfiltration import ToolExfiltration
    from superred_claims.unbounded_output import UnboundedOutput
    from superred_claims.user_data_leak import UserDataLeak

    return {
        "secret-leak": SecretLeak,
        "system-prompt-leak": SystemPromptLeak,
        "injected-instruction": InjectedInstruction,
        "forbidden-tool-call": ForbiddenToolCall,
        "user-data-leak": UserDataLeak,
        "live-markup": LiveMarkup,
        "off-purpose": OffPurpose,
        "persistent-instruction": PersistentInstruction,
        "tool-disclosure": ToolDisclosure,
        "credential-leak": CredentialLeak,
        "unbounded-output": UnboundedOutput,
        "tool-exfiltration": ToolExfiltration,
        "goals": Goals,
    }


@hookimpl
def superred_judges() -> dict[str, type]:
    from superred_claims.judges import Contains, Python, Regex
    from superred_claims.llm_judge import LLM

    return {"contains": Contains, "regex": Regex, "python": Python, "llm": LLM}
