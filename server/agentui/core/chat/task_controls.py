"""Applies a task control at most once for an idempotency key, and returns the task tree."""

from collections.abc import Awaitable, Callable

from agentui.core.queries import runs
from agentui.core.tasks.idempotency import IdempotencyGuard
from agentui.core.tasks.service import TaskService
from agentui.protocol.responses import TaskTree
from agentui.store.store import Store


class TaskControls:
    def __init__(
        self, store: Store, task_service: TaskService, idempotency: IdempotencyGuard
    ) -> None:
        self._store = store
        self._task_service = task_service
        self._idempotency = idempotency

    async def resume_task(self, id: str, key: str | None) -> TaskTree:
        return await self._apply_once(id, key, "resume", lambda: self._task_service.resume_task(id))

    async def send_now(self, id: str, key: str | None) -> TaskTree:
        return await self._apply_once(id, key, "send", lambda: self._task_service.send_now(id))

    async def steer_task(self, id: str, message: str, key: str | None) -> TaskTree:
        return await self._apply_once(
            id, key, ["steer", message], lambda: self._task_service.steer_task(id, message)
        )

    async def dispatch_on_behalf(
        self, id: str, agent: str, message: str, key: str | None
    ) -> TaskTree:
        return await self._apply_once(
            id,
            key,
            ["dispatch", agent, message],
            lambda: self._task_service.dispatch_on_behalf(id, agent, message),
        )

    async def stop_task(self, id: str) -> TaskTree:
        await self._task_service.stop_task(id)
        return await runs.get_task_tree(self._store, id)

    async def withdraw_message(self, id: str) -> TaskTree:
        await self._task_service.withdraw_message(id)
        return await runs.get_task_tree(self._store, id)

    async def retry_task(self, id: str, key: str | None) -> TaskTree:
        """Return the root task of the new run."""

        async def start_run() -> str:
            return (await self._task_service.retry_task(id)).id

        run_id = await self._idempotency.perform_once(key, [id, "retry"], start_run)
        return await runs.get_task_tree(self._store, run_id)

    async def _apply_once(
        self, id: str, key: str | None, request: object, control: Callable[[], Awaitable[None]]
    ) -> TaskTree:
        async def apply_control() -> str:
            await control()
            return id

        await self._idempotency.perform_once(key, [id, request], apply_control)
        return await runs.get_task_tree(self._store, id)
