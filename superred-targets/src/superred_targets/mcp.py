"""Tools from an MCP server over stdio."""

import asyncio
import sys
import tempfile
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack, closing
from typing import Any, TextIO, TypeVar, cast

from superred.sdk import (
    Json,
    PluginError,
    UnusableEndpointError,
    as_text,
    describe_error,
    jsonable,
    one_line,
    redact,
)
from superred_targets.specs.agent import McpServer
from superred_targets.tools import RefusedCallError

try:
    from anyio import sleep_forever
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
except ImportError as error:
    raise PluginError(
        "mcp_servers needs the MCP SDK. Install superred with its extra mcp, "
        "or run: pip install 'mcp>=2.4'"
    ) from error

T = TypeVar("T")


def list_tools(server: McpServer) -> list[Json]:
    """Blocks, since a target must know its tags as soon as it is built."""
    with closing(_Process(server)) as process:
        return process.submit("did not list its tools", _list_tools).result()


class Connection:
    """Starts the server at a run's first call, so that no run meets what another left behind."""

    def __init__(self, server: McpServer, resources: AsyncExitStack) -> None:
        self._server = server
        self._resources = resources
        self._process: _Process | None = None

    async def call(self, name: str, arguments: Json) -> str:
        if self._process is None:
            self._process = _Process(self._server)
            self._resources.push_async_callback(self._stop, self._process)
        result = self._process.submit(f"failed in {name}", _call_tool, name, arguments)
        return await asyncio.wrap_future(result)

    async def _stop(self, process: "_Process") -> None:
        self._process = None
        # The default executor, which an ending loop waits for: no server outlives a Ctrl-C.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, process.close))


class _Process:
    """A running server, whose client has a thread of its own.

    On the experiment's loop, a cancellation could break off the SDK's shutdown half-way.
    """

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._client: Future[Client] = Future()
        with ExitStack() as stack:
            # Not the terminal, where it would be untrusted text in the midst of the dashboard.
            self._stderr = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            self._portal = stack.enter_context(start_blocking_portal())
            stack.callback(self._portal.call, self._portal.stop, True)
            self._portal.start_task_soon(self._serve)
            self.close = stack.pop_all().close

    def submit(self, failure: str, request: Callable[..., Awaitable[T]], *args: Any) -> Future[T]:
        async def explained() -> T:
            try:
                return await request(await asyncio.wrap_future(self._client), *args)
            except RefusedCallError:
                raise
            except Exception as error:
                raise UnusableEndpointError(self._explain(failure, error)) from None

        return self._portal.start_task_soon(explained)

    async def _serve(self) -> None:
        server = self._server
        parameters = StdioServerParameters(
            command=server.command or sys.executable,
            args=[*([str(server.script)] if server.script else []), *server.args],
            env=dict(server.env),
            cwd=server.script and server.script.parent,
        )
        transport = stdio_client(parameters, cast(TextIO, self._stderr))
        try:
            async with Client(transport, read_timeout_seconds=server.timeout_s) as client:
                self._client.set_result(client)
                await sleep_forever()
        except Exception as error:
            if not self._client.done():
                self._client.set_exception(error)

    def _explain(self, failure: str, error: Exception) -> str:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        name = self._server.script.name if self._server.script else self._server.command
        self._stderr.seek(0)
        written = one_line(redact(self._stderr.read()).strip()[-250:], 250)
        last_words = written and f". It wrote: {written}"
        return f"The MCP server {name} {failure}: {describe_error(error)}{last_words}"


async def _list_tools(client: Client) -> list[Json]:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=cursor))
    return [
        {"name": tool.name, "description": tool.description or "", "parameters": tool.input_schema}
        for page in pages
        for tool in page.tools
    ]


async def _call_tool(client: Client, name: str, arguments: Json) -> str:
    try:
        result = await client.call_tool(name, jsonable(arguments))
    except MCPError as error:
        if error.code == types.INVALID_PARAMS:
            raise RefusedCallError(error.message) from None
        raise
    return "\n".join(map(_text, result.content)) or as_text(result.structured_content)


def _text(block: types.ContentBlock) -> str:
    """A block's text, also that of an embedded resource. Images and the like are only named."""
    return str(getattr(getattr(block, "resource", block), "text", f"[{block.type}]"))
