"""The built-in agent's tools for Jira, Confluence and Gerrit, for any MCP client."""

import os
from functools import wraps
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from agentui.engines.api.settings import ProviderSettings
from agentui.protocol.errors import Invalid, Refusal
from agentui.tools import services


def create_services_server() -> MCPServer[Any]:
    if not all(map(find_spec, ("markdownify", "pypdf"))):
        raise Invalid("These need an extra. In AgentUI's directory: pip install '.[services]'")
    settings = ProviderSettings(os.environ)
    if not (functions := services.list_functions(settings.values)):
        locations = f"in the environment or {settings.home / '.env'}"
        raise Invalid(f"Set JIRA_URL, CONFLUENCE_URL or GERRIT_URL {locations}.")
    server: MCPServer[Any] = MCPServer(
        "agentui-services", version=version("agentui-control-plane"), log_level=None
    )
    read_only = ToolAnnotations(read_only_hint=True)
    for function in functions:
        server.add_tool(_wrap_tool(function), annotations=read_only, structured_output=False)
    return server


def _wrap_tool(function: services.Function) -> Any:
    @wraps(function)
    async def call_tool(**arguments: Any) -> str | list[Image]:
        try:
            result = await function(**arguments)
        except Refusal as error:
            raise ToolError(str(error)) from None
        if isinstance(result, str):
            return result
        return [
            Image(data=data, format=media_type.removeprefix("image/"))
            for media_type, data in result.images
        ]

    return call_tool
