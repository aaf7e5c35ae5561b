"""The ASGI app: the routes and the page, behind the security middleware."""

import asyncio
from importlib.metadata import version

from fastapi import Depends
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from agentui.app import App
from agentui.protocol.errors import Refusal
from agentui.system.resources import STATIC, render_template
from agentui.web import errors, openapi
from agentui.web.authorization import require_user
from agentui.web.dependencies import commit_changes
from agentui.web.middleware.body_limit import BodyLimitMiddleware
from agentui.web.middleware.idle_shutdown import IdleShutdownMiddleware
from agentui.web.middleware.security import SecurityMiddleware
from agentui.web.routes import (
    agents,
    artifacts,
    callers,
    chat,
    conversations,
    engines,
    events,
    files,
    hosts,
    imports,
    memories,
    metrics,
    projects,
    questions,
    retention,
    runs,
    schedules,
    tasks,
    teams,
    usage,
    websocket,
    worktrees,
)
lazy from agentui.monitoring.metrics import Metrics

ROUTERS = [
    module.router
    for module in (
        chat,
        conversations,
        tasks,
        runs,
        questions,
        schedules,
        events,
        projects,
        agents,
        files,
        engines,
        usage,
        worktrees,
        memories,
        artifacts,
        teams,
        imports,
        hosts,
        callers,
        retention,
        websocket,
    )
]


def create_app(app: App, token: str, retire: asyncio.Event | None = None) -> ASGIApp:
    """A server in the background sets `retire` when it is idle."""
    api = openapi.Api(
        title="AgentUI",
        version=version("agentui-control-plane"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # these pages load their scripts from a CDN
        redoc_url=None,
        # FastAPI's own would export queries and exceptions' messages, which can quote a prompt.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            Refusal: errors.handle_refusal,
            RequestValidationError: errors.handle_validation_error,
            405: errors.handle_wrong_method,
        },
        dependencies=[Depends(require_user), Depends(commit_changes, scope="function")],
        generate_unique_id_function=openapi.build_operation_id,
    )
    api.state.app = app
    metrics_router = metrics.create_router(
        lambda: Metrics(app.store, app.catalog, app.active_tasks, app.questions, app.usage_limits)
    )
    for router in (*ROUTERS, metrics_router):
        api.include_router(router)
    api.get("/health")(_get_health)
    api.get("/", include_in_schema=False)(_render_page)
    api.mount("/static", StaticFiles(directory=STATIC))
    routes: ASGIApp = api
    if retire:
        routes = idle_shutdown = IdleShutdownMiddleware(
            api, app.active_tasks, app.schedules, retire
        )
        app.state_machine.run_ended.connect(lambda task: idle_shutdown.restart_timer())
    return SecurityMiddleware(
        BodyLimitMiddleware(routes), token, lambda: app.catalog.registry.allowed_hosts
    )


async def _get_health() -> dict[str, str]:
    """Says that the server is up, and nothing more."""
    return {"status": "ok"}


async def _render_page() -> HTMLResponse:
    scripts = (path.relative_to(STATIC) for path in STATIC.rglob("*.js"))
    modules = sorted(f"/static/{file}" for file in scripts if file.parts[0] != "vendor")
    return HTMLResponse(render_template("page.html", modules=modules))
