"""Distinguishes the user's programs from an agent's, which may write only under `CALLER_PREFIX`."""

from typing import Annotated

from fastapi import Depends
from fastapi.requests import HTTPConnection

from agentui.core.tasks.callers import AgentCaller
from agentui.protocol.errors import Forbidden
from agentui.system import process_ancestry
from agentui.web.dependencies import READ_METHODS, CallersDependency

CALLER_PREFIX = "/api/caller"


async def _find_calling_agent(
    callers: CallersDependency, connection: HTTPConnection
) -> AgentCaller | None:
    return callers.find_agent(connection.headers.get(process_ancestry.HEADER))


CallingAgent = Annotated[AgentCaller | None, Depends(_find_calling_agent)]


async def require_user(callers: CallersDependency, connection: HTTPConnection) -> None:
    """Every route depends on this, so a new one is closed to agents."""
    scope = connection.scope
    if scope.get("method") in READ_METHODS or scope["path"].startswith(f"{CALLER_PREFIX}/"):
        return
    if await _find_calling_agent(callers, connection):
        raise Forbidden(
            "An agent started this program, and only the owner may do that. "
            "An agent gives work to its own workers, with <dispatch> or `agentui mcp`."
        )
