"""Lists the built-in tools that are available to an agent."""

from collections.abc import Callable, Iterable, Mapping

from agentui.tools import basic, fetch, files, search, services, shell, websearch
from agentui.tools.context import ToolContext
from agentui.tools.tool import Tool

# Toolsets that need an account. Each returns no tools unless the settings configure one.
OPTIONAL_TOOLSETS: tuple[Callable[[Mapping[str, str]], Iterable[Tool]], ...] = (
    websearch.list_tools,
    services.list_tools,
)


def list_built_in_tools(context: ToolContext) -> list[Tool]:
    """Return the tools in a fixed order, so that the provider's prompt cache stays valid."""
    return [
        *files.TOOLS,
        *search.TOOLS,
        *shell.TOOLS,
        *basic.TOOLS,
        *fetch.TOOLS,
        *([basic.SKILL] if context.skills else []),
        *(tool for tools in OPTIONAL_TOOLSETS for tool in tools(context.settings)),
    ]
