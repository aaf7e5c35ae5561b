"""A conversation's MCP servers: the user's, and the project's if they are approved."""

import asyncio
import importlib
import time
from pathlib import Path
from typing import TYPE_CHECKING

from agentui.protocol.turns import LaunchConfig
from agentui.tools.context import ToolContext
from agentui.tools.mcp_config import McpServerConfig, read_servers
from agentui.tools.tool import Tool

if TYPE_CHECKING:
    from agentui.tools.mcp import McpConnection

RETRY_AFTER = 60.0  # seconds before a failed server is restarted


class McpServers:
    def __init__(self) -> None:
        self._connections: dict[str, McpConnection] = {}
        self._timeout_errors: dict[str, str] = {}  # by name, for servers whose startup timed out

    async def list_tools(
        self, launch: LaunchConfig, home: Path, context: ToolContext
    ) -> tuple[list[Tool], list[str]]:
        """Return the tools of the connected servers, and an error message for each other server."""
        configs, problems = _load_configs(launch, home, context)
        for name, connection in list(self._connections.items()):
            should_retry = (
                connection.problem and time.monotonic() - connection.started_at > RETRY_AFTER
            )
            if should_retry or connection.server != configs.get(name):
                await self._connections.pop(name).close()
        if new_names := [name for name in configs if name not in self._connections]:
            mcp = await asyncio.to_thread(importlib.import_module, "agentui.tools.mcp")
            self._connections |= {
                name: mcp.McpConnection(name, configs[name], context) for name in new_names
            }
        for name, connection in self._connections.items():
            if name not in self._timeout_errors:  # otherwise every retry would delay a turn
                await connection.startup_finished.wait()
            if connection.timed_out:
                self._timeout_errors[name] = str(connection.problem)
            elif connection.startup_finished.is_set():
                self._timeout_errors.pop(name, None)
            if problem := connection.problem or self._timeout_errors.get(name):
                problems.append(f"The MCP server {name} is down: {problem}.")
        return [tool for name in configs for tool in self._connections[name].tools], problems

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


def _load_configs(
    launch: LaunchConfig, home: Path, context: ToolContext
) -> tuple[dict[str, McpServerConfig], list[str]]:
    if launch.tools is not None and not any(name.startswith("mcp__") for name in launch.tools):
        return {}, []
    servers, problems = read_servers(home / "mcp.json", context.settings)
    for file in dict.fromkeys(directory / ".mcp.json" for directory in (launch.root, launch.cwd)):
        if launch.project_hooks:
            project_servers, project_problems = read_servers(file, context.settings)
            servers, problems = servers | project_servers, problems + project_problems
        elif file.exists():
            reason = "this is a worktree" if launch.origin else "it is not approved"
            problems.append(f"The MCP servers in {file} are off, since {reason}.")
    return servers, problems
