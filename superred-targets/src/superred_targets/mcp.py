"""Tools from an MCP server, which is a program to start or a URL."""

import asyncio
import sys
import tempfile
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack, closing
from functools import partial
from typing import Any, TextIO, TypeVar, cast
from urllib.parse import urlsplit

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
from superred_targets.catalog import RefusedCallError
from superred_targets.specs.agent import McpServer

try:
    import httpx2
    from anyio import sleep_forever
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client
except ImportError as error:
    raise PluginError(
        "mcp_servers needs the MCP SDK. Install superred with its extra mcp, "
        "or run: pip install 'mcp>=2.4'"
    ) from error

T = TypeVar("T")


def list_tools(server: McpServer) -> list[Json]:
    """Blocks, since a target must know its tags as soon as it is built."""
    if not server.listing:
        with closing(_Session(server)) as session:
            server.listing[:] = session.submit("did not list its tools", _list_tools).result()
    return server.listing


class Connection:
    """Opens a session at a run's first call, so that no run meets what another left behind."""

    def __init__(self, server: McpServer, resources: AsyncExitStack) -> None:
        self._server = server
        self._resources = resources
        self._session: _Session | None = None

    def prepare(self, name: str, arguments: Json) -> Callable[[], Awaitable[str]]:
        return partial(self._call, name, arguments)

    async def _call(self, name: str, arguments: Json) -> str:
        if self._session is None:
            self._session = _Session(self._server)
            self._resources.push_async_callback(self._stop, self._session)
        result = self._session.submit(f"failed in {name}", self._session.call_tool, name, arguments)
        outcome = await asyncio.wrap_future(result)
        if isinstance(outcome, RefusedCallError):
            raise outcome
        return outcome

    async def _stop(self, session: "_Session") -> None:
        self._session = None
        # The default executor, which an ending loop waits for: no server outlives a Ctrl-C.
        await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, session.close))


class _Session:
    """A connected server, whose client has a thread of its own.

    On the experiment's loop, a cancellation could break off the SDK's shutdown half-way.
    """

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._client: Future[Client] = Future()
        self._http_failure: str | None = None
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
                client = await asyncio.wrap_future(self._client)
                self._http_failure = None
                return await request(client, *args)
            except Exception as error:
                raise UnusableEndpointError(self._explain(failure, error)) from None

        return self._portal.start_task_soon(explained)

    async def call_tool(self, client: Client, name: str, arguments: Json) -> str | RefusedCallError:
        try:
            result = await client.call_tool(name, jsonable(arguments))
        except MCPError as error:
            # The SDK raises subclasses for a timeout or a lost connection.
            if type(error) is not MCPError or self._http_failure:
                raise
            if error.code == types.INVALID_PARAMS:
                return RefusedCallError(error.message)
            return f"Error: {error.message}"  # an agent reads a tool's failure and carries on
        return "\n".join(map(_text, result.content)) or as_text(result.structured_content)

    async def _serve(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack)
                client = Client(transport, read_timeout_seconds=self._server.timeout_s)
                self._client.set_result(await stack.enter_async_context(client))
                await sleep_forever()
        except Exception as error:
            if not self._client.done():
                self._client.set_exception(error)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self._server
        if server.url is None:
            parameters = StdioServerParameters(
                command=server.command or sys.executable,
                args=[*([str(server.script)] if server.script else []), *server.args],
                env=dict(server.env),
                cwd=server.script and server.script.parent,
            )
            return stdio_client(parameters, cast(TextIO, self._stderr))
        if urlsplit(server.url).path.rstrip("/").endswith("/sse"):
            return sse_client(server.url, dict(server.headers), timeout=server.timeout_s)
        http = httpx2.AsyncClient(
            headers=dict(server.headers),
            timeout=server.timeout_s,
            event_hooks={"response": [self._note_http_failure]},
        )
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))

    async def _note_http_failure(self, response: httpx2.Response) -> None:
        """The SDK reports an expired key or a dead gateway as if the tool had failed."""
        if response.request.method != "POST" or not response.is_error:
            return
        is_rpc_error = response.status_code in (400, 500) and b'"jsonrpc"' in await response.aread()
        if not is_rpc_error:
            self._http_failure = f"HTTP {response.status_code}"

    def _explain(self, failure: str, error: Exception) -> str:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        server = self._server
        name = server.script.name if server.script else server.command or server.url
        self._stderr.seek(0)
        written = one_line(redact(self._stderr.read()).strip()[-250:], 250)
        last_words = written and f". It wrote: {written}"
        cause = self._http_failure or describe_error(error)
        return f"The MCP server {name} {failure}: {cause}{last_words}"


async def _list_tools(client: Client) -> list[Json]:
    pages = [await client.list_tools()]
    while cursor := pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=cursor))
    return [
        {"name": tool.name, "description": tool.description or "", "parameters": tool.input_schema}
        for page in pages
        for tool in page.tools
    ]


def _text(block: types.ContentBlock) -> str:
    """A block's text, also that of an embedded resource. Images and the like are only named."""
    if isinstance(block, types.ResourceLink):
        return f"[{block.title or block.name}]({block.uri}) {block.description or ''}".rstrip()
    return str(getattr(getattr(block, "resource", block), "text", f"[{block.type}]"))
