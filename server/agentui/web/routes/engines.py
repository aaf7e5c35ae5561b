"""Routes that describe the installed engines."""

import asyncio

from fastapi import APIRouter

from agentui.protocol.engine_info import EngineInfo
from agentui.web.dependencies import (
    EnginesDependency,
)

router = APIRouter(prefix="/api", tags=["engines"])


@router.get("/engines")
async def list_engines(
    engine_registry: EnginesDependency, refresh: bool = False
) -> list[EngineInfo]:
    """Each engine: whether it is installed and logged in, and its models."""
    names = engine_registry.names
    return await asyncio.gather(
        *(engine_registry.discover(name, refresh=refresh) for name in names)
    )


@router.get("/engines/{name}")
async def get_engine(
    engine_registry: EnginesDependency, name: str, refresh: bool = False
) -> EngineInfo:
    """One engine."""
    return await engine_registry.discover(name, refresh=refresh)
