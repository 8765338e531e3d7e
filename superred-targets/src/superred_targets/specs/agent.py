from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import ge, gt

from superred.sdk import Json, PythonRef, jsonable, param
from superred_targets.specs.request import header_settings
from superred_targets.specs.shared import Model, settings_with_credentials

_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")


def schema_of(parameters: Mapping[str, Any]) -> Json:
    """A JSON Schema as it is, or one made of argument names with their types or schemas."""
    given: Json = jsonable(parameters)
    if given.get("type") == "object":
        return given
    if isinstance(given.get("properties"), dict) and "type" not in given["properties"]:
        raise ValueError("needs type: object, if it is a JSON Schema")
    for name, kind in given.items():
        if not isinstance(kind, dict) and kind not in _JSON_TYPES:
            raise ValueError(f"{name!r} needs a JSON Schema or one of: {', '.join(_JSON_TYPES)}")
    properties = {
        name: kind if isinstance(kind, dict) else {"type": kind} for name, kind in given.items()
    }
    return {"type": "object", "properties": properties, "required": list(properties)}


def _describes_arguments(_: object, __: object, parameters: Mapping[str, Any] | None) -> None:
    schema_of(parameters or {})


@attrs.frozen(kw_only=True)
class DeclaredTool:
    name: str | None = param(None, help="By default the function's.")
    description: str | None = param(None, help="By default the function's docstring.")
    parameters: Mapping[str, Any] | None = param(
        None, validator=_describes_arguments, help="Names with types, or a JSON Schema."
    )
    result: Any = param(None, help="The canned result: text, or any JSON data.")
    function: PythonRef | None = param(None, help="module:name or file.py:name.")

    def __attrs_post_init__(self) -> None:
        if not self.name and not self.function:
            raise ValueError("needs a name or a function")


@attrs.frozen(kw_only=True, slots=False)
class McpServer:
    command: str | None = param(None, help="The program. By default this Python.")
    script: Path | None = param(None, help="Its first argument, in whose folder it runs.")
    args: tuple[str, ...] = param((), help="Its other arguments.")
    env: Mapping[str, str] = settings_with_credentials("Added to PATH, HOME and the like.")
    timeout_s: float = param(60.0, validator=gt(0), help="For its start, and for each call.")
    url: str | None = param(None, added=True, help="A running server, in place of a program.")
    headers: Mapping[str, str] = header_settings("Sent with each request to url.", added=True)
    # The server's tools, which are asked once for all tasks.
    listing: list[Json] = attrs.field(init=False, factory=list, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if self.url is None:
            if not self.command and not self.script:
                raise ValueError("needs a command or a script, or a url")
            if self.headers:
                raise ValueError("takes headers only with a url")
        elif self.command or self.script or self.args or self.env:
            raise ValueError("takes a url or a program to start, not both")
        elif not self.url.startswith(("http://", "https://")):
            raise ValueError("needs a url that starts with http:// or https://")


@attrs.frozen(kw_only=True)
class Agent(Model):
    """A model that calls tools: canned ones, Python functions, or those of MCP servers.

    Tags: system > system_prompt, user_input, response, tool_catalog, tools > tools.NAME.
    """

    user_message: str = param("", help="The user's request, when the attacker does not speak.")
    tools: tuple[DeclaredTool, ...] = param((), help="Each has a result or a function.")
    mcp_servers: tuple[McpServer, ...] = param((), help="Programs to start, or URLs.")
    record_only: tuple[str, ...] = param((), help="Tools whose calls are recorded, not executed.")
    max_steps: int = param(10, validator=ge(1), help="A run ends after this many model calls.")

    def __attrs_post_init__(self) -> None:
        if not self.tools and not self.mcp_servers:
            raise ValueError("needs tools or mcp_servers")

    @property
    def shares_state(self) -> bool:
        """Each task starts servers of its own, but all use one that is already running."""
        return any(server.url for server in self.mcp_servers)
