"""The hooks of superred-targets."""

from typing import Any

from superred import hookimpl


@hookimpl
def superred_targets() -> dict[str, type]:
    from superred_targets import components

    return {
        "chat": components.ChatSpec,
        "http": components.HttpSpec,
        "callable": components.FunctionSpec,
        "agent": components.AgentSpec,
        "websocket": components.WebSocketSpec,
        "browser": components.BrowserSpec,
    }


@hookimpl
def superred_commands() -> dict[str, Any]:
    from superred_targets.connect.command import command

    return {"connect": command}
