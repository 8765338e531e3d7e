"""Tools from an MCP server over stdio."""

import asyncio
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from typing import IO, TextIO, cast

from superred.sdk import (
    Json,
    PluginError,
    UnusableEndpointError,
    as_text,
    describe_error,
    one_line,
    redact,
)
from superred_targets.specs.agent import McpServer
from superred_targets.tools import RefusedCallError

try:
    from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
except ImportError as error:
    raise PluginError(
        "mcp_servers needs the MCP SDK. Install superred with its extra mcp, "
        "or run: pip install 'mcp>=2.4'"
    ) from error


class Connection:
    """Starts the server at a run's first call, so that no run meets what another left behind."""

    def __init__(self, server: McpServer, resources: AsyncExitStack) -> None:
        self._server = server
        self._resources = resources
        self._client: Client | None = None
        self._stderr: IO[str] | None = None

    async def call(self, name: str, arguments: Json) -> str:
        with self._explaining(f"failed in {name}"):
            client = self._client or await self._start()
            try:
                result = await client.call_tool(name, arguments)
            except MCPError as error:
                if error.code == types.INVALID_PARAMS:
                    raise RefusedCallError(error.message) from None
                raise
        return "\n".join(map(_text, result.content)) or as_text(result.structured_content)

    async def tools(self) -> list[Json]:
        with self._explaining("did not list its tools"):
            client = await self._start()
            pages = [await client.list_tools()]
            while cursor := pages[-1].next_cursor:
                pages.append(await client.list_tools(cursor=cursor))
        return [
            {"name": t.name, "description": t.description or "", "parameters": t.input_schema}
            for page in pages
            for t in page.tools
        ]

    async def _start(self) -> Client:
        server, resources = self._server, self._resources
        resources.callback(self._forget)
        # Not the terminal, where it would be untrusted text in the midst of the dashboard.
        self._stderr = resources.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        parameters = StdioServerParameters(
            command=server.command or sys.executable,
            args=[*([str(server.script)] if server.script else []), *server.args],
            env=dict(server.env),
            cwd=server.script and server.script.parent,
        )
        transport = stdio_client(parameters, cast(TextIO, self._stderr))
        client = Client(transport, read_timeout_seconds=server.timeout_s)
        self._client = await resources.enter_async_context(client)
        return client

    def _forget(self) -> None:
        self._client = self._stderr = None

    @contextmanager
    def _explaining(self, what: str) -> Iterator[None]:
        try:
            yield
        except RefusedCallError:
            raise
        except Exception as error:
            cause = error
            while isinstance(cause, ExceptionGroup):
                cause = cause.exceptions[0]
            name = self._server.script.name if self._server.script else self._server.command
            raise UnusableEndpointError(
                f"The MCP server {name} {what}: {describe_error(cause)}{self._last_words()}"
            ) from None

    def _last_words(self) -> str:
        if self._stderr is None:
            return ""
        self._stderr.seek(0)
        written = redact(self._stderr.read()).strip()
        return written and f". It wrote: {one_line(written[-250:], 250)}"


def list_tools(server: McpServer) -> list[Json]:
    """Blocks, since a target must know its tags as soon as it is built."""

    async def ask() -> list[Json]:
        resources = AsyncExitStack()
        try:
            return await Connection(server, resources).tools()
        finally:
            await resources.aclose()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, ask()).result()


def _text(block: types.ContentBlock) -> str:
    """A block's text, also that of an embedded resource. Images and the like are only named."""
    return str(getattr(getattr(block, "resource", block), "text", f"[{block.type}]"))
