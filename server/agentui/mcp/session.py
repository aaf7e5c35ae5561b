"""Resolves the server, caller and project for each call, since a CLI outlives its task."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError

from agentui.client import Client
from agentui.mcp import replies
from agentui.protocol.errors import Forbidden, Invalid, Refusal
from agentui.protocol.responses import Caller
from agentui.sdk.project import Project
from agentui.sdk.run import Run
from agentui.system import process_ancestry
from agentui.system.state_directory import StateDirectory


@dataclass
class Session:
    client: Client
    caller: Caller
    project: Project

    async def build_report(self, run: Run) -> replies.Task:
        task = await run.refresh()
        is_callers_child = self.caller.by_agent and task.parent == self.caller.task
        reply = replies.build_task_reply(task, await run.questions(), dispatched=is_callers_child)
        reply.unmerged = [worktree.path for worktree in await run.unmerged()]
        return reply

    async def dispatch(self, agent: str, message: str) -> replies.Task:
        child = await asyncio.to_thread(self.client.dispatch_as_caller, agent, message)
        if child.state == "rejected":
            raise Invalid(child.error)
        return replies.build_task_reply(child, [], dispatched=True)


@asynccontextmanager
async def open_session(directory: Path | None) -> AsyncIterator[Session]:
    """An agent gets its own project, ignoring `directory`. A `Refusal` becomes a tool error."""
    try:
        with await asyncio.to_thread(_create_client) as client:
            caller = await asyncio.to_thread(client.get_caller)
            slug = (
                caller.project or (await asyncio.to_thread(client.resolve_project, directory)).slug
            )
            yield Session(client, caller, Project(client, slug))
    except Refusal as error:
        raise ToolError(str(error)) from None


def _create_client() -> Client:
    if not process_ancestry.list_inherited_markers():
        return Client()
    # A new server would treat the agent that started it as the user.
    home = StateDirectory.locate()
    if address := home.find_running_server():
        return Client(address)
    raise Forbidden(
        f"An agent started `agentui mcp`, and no server is running for {home.path}. "
        "Give it the AGENTUI_HOME of the server that runs the agent."
    )
