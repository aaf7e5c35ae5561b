"""Read-only tools for Jira, Confluence and Gerrit, for the built-in agent and over MCP."""

from collections.abc import Awaitable, Callable, Mapping

from agentui.tools.services import confluence, gerrit, jira
from agentui.tools.services.service import Service
from agentui.tools.tool import Result, Tool, tool

Function = Callable[..., Awaitable[str | Result]]

_SERVICES = {"Jira": jira.Jira, "Confluence": confluence.Confluence, "Gerrit": gerrit.Gerrit}


def list_functions(settings: Mapping[str, str]) -> list[Function]:
    """Return the tool methods, named `<service>_*`, of each service whose URL is set."""
    return [
        getattr(service_class(Service(name, settings)), method)
        for name, service_class in _SERVICES.items()
        if settings.get(f"{name.upper()}_URL")
        for method in vars(service_class)
        if method.startswith(name.lower())
    ]


def list_tools(settings: Mapping[str, str]) -> list[Tool]:
    return [tool(function, effect="remote", parallel=True) for function in list_functions(settings)]
