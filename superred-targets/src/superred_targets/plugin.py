from superred import hookimpl
from superred_targets.specs.agent import Agent
from superred_targets.specs.chat import Chat
from superred_targets.specs.function import Function
from superred_targets.specs.http import Http


@hookimpl
def superred_targets() -> dict[str, type]:
    return {"chat": Chat, "http": Http, "callable": Function, "agent": Agent}
