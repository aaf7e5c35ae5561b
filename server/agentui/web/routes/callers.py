"""Routes for a program that an agent started.

They allow only what the agent's tags allow, so it gains no permission and run limits apply.
"""

from fastapi import APIRouter

from agentui.core.queries import runs
from agentui.core.tasks.callers import AgentCaller
from agentui.core.turns import context
from agentui.core.turns.runner import TurnRunner
from agentui.protocol.errors import Forbidden
from agentui.protocol.responses import Caller, TaskTree
from agentui.protocol.text import validate_message
from agentui.web.authorization import CALLER_PREFIX, CallingAgent
from agentui.web.dependencies import (
    StoreDependency,
    TaskServiceDependency,
)
from agentui.web.routes.tasks import DispatchRequest

router = APIRouter(prefix=CALLER_PREFIX, tags=["callers"])


def _require_turn(agent: AgentCaller | None) -> TurnRunner:
    if not (agent and agent.turn):
        raise Forbidden(
            "This does not come from a CLI that is taking a turn on this server. "
            "An agent can still give work to its workers with <dispatch>."
        )
    return agent.turn


@router.get("")
async def get_caller(agent: CallingAgent) -> Caller:
    """Whether an agent started the calling program, and in which task."""
    if agent and agent.turn:
        return Caller(by_agent=True, project=agent.turn.task.project, task=agent.turn.task.id)
    return Caller(by_agent=agent is not None)


@router.post("/dispatch")
async def dispatch_from_caller(
    store: StoreDependency, agent: CallingAgent, body: DispatchRequest
) -> TaskTree:
    """Dispatches from the calling agent's task, as its tag would. The child may be `rejected`."""
    validate_message(body.message)
    request = context.DispatchRequest({"agent": body.agent}, body.message)
    child = _require_turn(agent).dispatch_child(request)
    return await runs.get_task_tree(store, child.id)


@router.post("/tasks/{id}/stop")
async def stop_caller_task(
    task_service: TaskServiceDependency, store: StoreDependency, agent: CallingAgent, id: str
) -> TaskTree:
    """Stops a task that the calling agent's task dispatched."""
    caller = _require_turn(agent).task
    if (await task_service.get_task(id)).parent != caller.id:
        raise Forbidden("An agent may stop only the tasks that it dispatched.")
    await task_service.stop_task(id)
    return await runs.get_task_tree(store, id)
