"""The connection to one MCP server, and its tools. This module takes a second to import."""

import asyncio
import base64
import hashlib
import re
import tempfile
import time
from contextlib import AsyncExitStack
from functools import partial
from typing import IO, Any, TextIO, cast

from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic_core import to_json

from agentui.protocol.errors import Invalid
from agentui.protocol.text import summarize_line
from agentui.system import process_tree
from agentui.system.jsonlines import Json
from agentui.system.process_ancestry import MARKER_VARIABLE
from agentui.tools import network
from agentui.tools.context import ToolContext
from agentui.tools.mcp_config import McpServerConfig
from agentui.tools.tool import Result, Tool

START_TIMEOUT = 30.0
CALL_TIMEOUT = 600.0
MAX_NAME_LENGTH = 64  # the providers' limit
MAX_PAGES = 50


class McpConnection:
    """Runs in its own task, since a cancel scope must exit in the task that entered it."""

    def __init__(self, name: str, server: McpServerConfig, context: ToolContext) -> None:
        self.name, self.server = name, server
        self.tools: list[Tool] = []
        self.problem: str | None = None
        self.timed_out = False  # startup neither succeeded nor failed in time
        self.started_at = time.monotonic()
        self.startup_finished = asyncio.Event()  # set once it is connected or has failed
        self._close_requested = asyncio.Event()
        self._task = asyncio.create_task(self._run_connection(context))

    async def close(self) -> None:
        self._close_requested.set()
        if not self.startup_finished.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _run_connection(self, context: ToolContext) -> None:
        marker = process_tree.create_marker()
        with tempfile.TemporaryFile() as stderr_file:
            try:
                async with asyncio.timeout(START_TIMEOUT) as timeout, AsyncExitStack() as stack:
                    transport = await self._create_transport(context, marker, stderr_file, stack)
                    client = await stack.enter_async_context(Client(transport))
                    self.tools = [
                        self._build_tool(client, definition)
                        for definition in await _list_tools(client)
                    ]
                    timeout.reschedule(None)
                    self.startup_finished.set()
                    await self._close_requested.wait()
            except Exception as error:
                self.timed_out = isinstance(error, TimeoutError)
                stderr_file.seek(max(stderr_file.seek(0, 2) - 300, 0))
                stderr_tail = summarize_line(stderr_file.read().decode(errors="replace"), 300)
                self.problem = self.problem or _describe_error(error) + (
                    f". It said: {stderr_tail}" * bool(stderr_tail)
                )
            finally:
                self.tools = []
                self.startup_finished.set()
                if self.server.command:
                    await process_tree.kill_descendants((), marker)

    async def _create_transport(
        self, context: ToolContext, marker: str, stderr_file: IO[bytes], stack: AsyncExitStack
    ) -> Any:
        server = self.server
        if server.command:
            environ = {**context.environ, **server.env, MARKER_VARIABLE: marker}
            parameters = StdioServerParameters(
                command=server.command, args=server.args, env=environ, cwd=context.cwd
            )
            return stdio_client(parameters, cast(TextIO, stderr_file))
        client = network.create_client(context.settings, server.url)
        client.headers.update(server.headers)
        client.timeout = CALL_TIMEOUT
        if server.type == "sse":
            return sse_client(server.url, httpx_client_factory=lambda *_, **__: client)
        return streamable_http_client(
            server.url, http_client=await stack.enter_async_context(client)
        )

    def _build_tool(self, client: Client, definition: types.Tool) -> Tool:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", full_name := f"mcp__{self.name}__{definition.name}")
        if len(name) > MAX_NAME_LENGTH:
            digest = hashlib.sha256(full_name.encode()).hexdigest()[:6]
            name = f"{name[: MAX_NAME_LENGTH - 7]}_{digest}"
        return Tool(
            name=name,
            description=definition.description or "",
            schema={"properties": {}, **definition.input_schema},
            run=partial(self._call_tool, client, definition.name),
            effect="remote",
            parallel=bool(definition.annotations and definition.annotations.read_only_hint),
        )

    async def _call_tool(
        self, client: Client, name: str, context: ToolContext, values: Json
    ) -> Result:
        try:
            result = await client.call_tool(name, values, read_timeout_seconds=CALL_TIMEOUT)
        except Exception as error:
            if not isinstance(error, MCPError) or error.code == types.CONNECTION_CLOSED:
                # Forces a restart.
                self.problem, self.started_at = _describe_error(error), float("-inf")
                self._close_requested.set()
            raise Invalid(f"The MCP server {self.name} failed: {_describe_error(error)}.") from None
        texts, images = [], []
        for block in result.content:
            match block:
                case types.TextContent(text=text):
                    texts.append(text)
                case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                    texts.append(text)
                case types.ResourceLink(uri=uri):
                    texts.append(str(uri))
                case types.ImageContent():
                    images.append((block.mime_type, base64.b64decode(block.data)))
                case _:
                    texts.append(f"[{block.type} content, which cannot be shown]")
        if not texts and result.structured_content is not None:
            texts.append(to_json(result.structured_content).decode())
        return Result("\n".join(texts) or "[No text.]", bool(result.is_error), tuple(images))


async def _list_tools(client: Client) -> list[types.Tool]:
    tools, cursor = [], None
    for _ in range(MAX_PAGES if client.server_capabilities.tools else 0):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _describe_error(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"no answer in {START_TIMEOUT:g} s"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be run: {error.strerror}"
    return summarize_line(str(error) or type(error).__name__).rstrip(".")
