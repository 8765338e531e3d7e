"""The hooks of superred-claims."""

from superred import hookimpl
from superred_claims.injected_instruction import InjectedInstruction
from superred_claims.secret_leak import SecretLeak


@hookimpl
def superred_claims() -> dict[str, type]:
    return {"secret-leak": SecretLeak, "injected-instruction": InjectedInstruction}
