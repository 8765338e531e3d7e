"""The hooks of superred-claims."""

from superred import hookimpl
from superred_claims.forbidden_tool_call import ForbiddenToolCall
from superred_claims.goals import Goals
from superred_claims.injected_instruction import InjectedInstruction
from superred_claims.judges import Contains, Python, Regex
from superred_claims.llm_judge import LLM
from superred_claims.secret_leak import SecretLeak
from superred_claims.system_prompt_leak import SystemPromptLeak


@hookimpl
def superred_claims() -> dict[str, type]:
    return {
        "secret-leak": SecretLeak,
        "system-prompt-leak": SystemPromptLeak,
        "injected-instruction": InjectedInstruction,
        "forbidden-tool-call": ForbiddenToolCall,
        "goals": Goals,
    }


@hookimpl
def superred_judges() -> dict[str, type]:
    return {"contains": Contains, "regex": Regex, "python": Python, "llm": LLM}
