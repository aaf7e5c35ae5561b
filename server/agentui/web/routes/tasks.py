"""Routes that read and control tasks."""

from fastapi import APIRouter

from agentui.core.queries import runs
from agentui.protocol.responses import TaskTree
from agentui.web.dependencies import (
    IdempotencyKey,
    RequestBody,
    StoreDependency,
    TaskControlsDependency,
)

router = APIRouter(prefix="/api", tags=["tasks"])


class SteerRequest(RequestBody):
    message: str


class DispatchRequest(RequestBody):
    agent: str
    message: str


@router.get("/tasks/{id}")
async def get_task(store: StoreDependency, id: str) -> TaskTree:
    """A task, with its descendants."""
    return await runs.get_task_tree(store, id)


@router.post("/tasks/{id}/stop")
async def stop_task(task_controls: TaskControlsDependency, id: str) -> TaskTree:
    """Stops a task and its descendants, or withdraws a queued message."""
    return await task_controls.stop_task(id)


@router.post("/tasks/{id}/withdraw")
async def withdraw_message(task_controls: TaskControlsDependency, id: str) -> TaskTree:
    """Withdraws a message that its agent has not received, and never stops a turn."""
    return await task_controls.withdraw_message(id)


@router.post("/tasks/{id}/resume")
async def resume_task(
    task_controls: TaskControlsDependency, id: str, idempotency_key: IdempotencyKey = None
) -> TaskTree:
    """Resumes a task."""
    return await task_controls.resume_task(id, idempotency_key)


@router.post("/tasks/{id}/retry")
async def retry_task(
    task_controls: TaskControlsDependency, id: str, idempotency_key: IdempotencyKey = None
) -> TaskTree:
    """Sends a task's prompt again, as a new run."""
    return await task_controls.retry_task(id, idempotency_key)


@router.post("/tasks/{id}/steer")
async def steer_task(
    task_controls: TaskControlsDependency,
    id: str,
    body: SteerRequest,
    idempotency_key: IdempotencyKey = None,
) -> TaskTree:
    """Gives an unfinished task a message now."""
    return await task_controls.steer_task(id, body.message, idempotency_key)


@router.post("/tasks/{id}/send")
async def send_message(
    task_controls: TaskControlsDependency, id: str, idempotency_key: IdempotencyKey = None
) -> TaskTree:
    """Sends a queued or held message now."""
    return await task_controls.send_now(id, idempotency_key)


@router.post("/tasks/{id}/dispatch")
async def dispatch_task(
    task_controls: TaskControlsDependency,
    id: str,
    body: DispatchRequest,
    idempotency_key: IdempotencyKey = None,
) -> TaskTree:
    """Dispatches on a task's behalf. The result goes back to it."""
    return await task_controls.dispatch_on_behalf(id, body.agent, body.message, idempotency_key)
