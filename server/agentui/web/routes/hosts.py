"""The route that lists remote hosts."""

from dataclasses import dataclass

from fastapi import APIRouter

from agentui.hosts.registry import HostView
from agentui.web.dependencies import (
    CatalogDependency,
    HostsDependency,
)

router = APIRouter(prefix="/api", tags=["hosts"])


@dataclass(frozen=True, kw_only=True)
class HostsResponse:
    configured: bool  # the registry names a Redis
    problem: str | None  # with that Redis
    hosts: list[HostView]


@router.get("/hosts")
async def list_hosts(
    catalog: CatalogDependency, host_registry: HostsDependency, engines: bool = False
) -> HostsResponse:
    """The hosts that are online or that an agent names. `engines` asks each worker for its own."""
    projects = [entry.project for entry in catalog.list_entries() if entry.project]
    configured_names = {
        agent.host for project in projects for agent in project.agents if agent.host
    }
    hosts = await host_registry.list_hosts(configured_names, discover=engines)
    return HostsResponse(
        configured=bool(host_registry.url), problem=host_registry.problem, hosts=hosts
    )
