"""Registers the tools with an MCP server."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from agentui.mcp.tools import Tools


def create_server(directory: Path | None) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "agentui", version=version("agentui-control-plane"), log_level=None
    )
    tools = Tools(directory)
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    server.add_tool(tools.list_agents, annotations=read_only)
    server.add_tool(tools.inspect_agent, annotations=read_only)
    server.add_tool(tools.run_agent)
    server.add_tool(tools.get_task, annotations=read_only)
    server.add_tool(tools.stop_task, annotations=ToolAnnotations(idempotent_hint=True))
    return server
