"""Routes that report usage limits and totals."""

from typing import Annotated

from fastapi import APIRouter, Query

from agentui.protocol.events import Limits
from agentui.protocol.responses import Grouping, UsageTotal
from agentui.store import usage
from agentui.web.dependencies import StoreDependency, UsageLimitsDependency

router = APIRouter(prefix="/api", tags=["usage"])


@router.get("/limits")
async def list_limits(
    usage_limits: UsageLimitsDependency,
) -> list[Limits]:
    """What each engine last reported of its plan's usage windows."""
    return usage_limits.list_limits()


@router.get("/usage")
async def list_usage_totals(
    store: StoreDependency,
    project: str | None = None,
    by: Grouping = "day",
    days: Annotated[int, Query(ge=1, le=36_500)] = 30,
) -> list[UsageTotal]:
    """Turns, tokens and cost, by day, agent or engine."""
    return await usage.list_totals(store.database, by, days, project)
