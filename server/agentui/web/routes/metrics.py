"""`/metrics`, for Prometheus."""

from collections.abc import Callable
from functools import cache

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

lazy from agentui.monitoring.metrics import Metrics


def create_router(create_metrics: Callable[[], Metrics]) -> APIRouter:
    """`create_metrics` is called at the first scrape, which keeps its import out of start-up."""
    router = APIRouter(tags=["monitoring"])
    get_collector = cache(create_metrics)

    @router.get("/metrics", response_class=PlainTextResponse)
    async def get_metrics() -> PlainTextResponse:
        """Counts since the server started, and its present state, in Prometheus's text format."""
        text = await get_collector().scrape()
        return PlainTextResponse(text, media_type="text/plain; version=0.0.4")

    return router
