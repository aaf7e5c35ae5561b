"""Stops a background server when it is idle."""

import asyncio

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from agentui.core.schedules.service import ScheduleService
from agentui.core.state.active_tasks import ActiveTasks

IDLE_TIMEOUT = 60.0  # seconds
RETIRE = "/api/server/retire"


class IdleShutdownMiddleware:
    """Sets `stop` after a minute with no client, run or schedule, or when asked while idle."""

    def __init__(
        self,
        app: ASGIApp,
        active_tasks: ActiveTasks,
        schedules: ScheduleService,
        stop: asyncio.Event,
    ) -> None:
        self._app, self._stop = app, stop
        self._active_tasks, self._schedules = active_tasks, schedules
        self._request_count = 0
        self._timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT, self._handle_timeout)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope["path"]) == ("POST", RETIRE):
            await self._handle_retire_request()(scope, receive, send)
            return
        self._request_count += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._request_count -= 1
            self.restart_timer()

    def _handle_retire_request(self) -> Response:
        """Schedules do not prevent this, since the replacement server runs them."""
        if self._is_busy():
            return JSONResponse({"detail": "The server has a client or a run."}, 409)
        self._stop.set()
        return Response(status_code=204)

    def _is_busy(self) -> bool:
        tasks = self._active_tasks.tasks.values()
        return self._request_count > 0 or any(task.reason != "held" for task in tasks)

    def restart_timer(self) -> None:
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT, self._handle_timeout)

    def _handle_timeout(self) -> None:
        if self._schedules.has_active_schedules:
            self.restart_timer()
        elif not self._is_busy():
            self._stop.set()
