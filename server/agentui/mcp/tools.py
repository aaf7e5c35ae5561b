"""The tools. None takes a permission or answers a question: only the user may.

The server decides what an agent that calls them may do. See `web/routes/callers.py`.
"""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any

import anyio
from mcp.server.mcpserver import Context
from pydantic import Field

from agentui.mcp import replies
from agentui.mcp.session import open_session
from agentui.protocol.errors import NotFound
from agentui.protocol.events import Question
from agentui.sdk.run import Run

DEFAULT_WAIT_SECONDS = 50.0  # many clients time out after a minute

Seconds = Annotated[float, Field(ge=0, le=86_400, description="How long to wait for its end")]


class Tools:
    def __init__(self, directory: Path | None) -> None:
        self._directory = directory

    async def list_agents(self) -> replies.Agents:
        """List the agents of this project's team."""
        async with open_session(self._directory) as session:
            agents = [
                replies.build_agent_summary(agent) for agent in await session.project.agents()
            ]
            return replies.Agents(project=session.project.slug, agents=agents)

    async def inspect_agent(self, agent_name: str) -> replies.Details:
        """Show an agent's engine, permission and workers, and what it is doing."""
        async with open_session(self._directory) as session:
            team = await session.project.agents()
            for agent in team:
                if agent.id.casefold() == agent_name.casefold():
                    return replies.build_agent_details(agent, team)
            names = ", ".join(agent.id for agent in team)
            raise NotFound(f"There is no agent {agent_name[:80]!r}. The agents are: {names}.")

    async def run_agent(
        self,
        agent_name: str,
        input: str,
        context: Context[Any, Any],
        wait_seconds: Seconds = DEFAULT_WAIT_SECONDS,
    ) -> replies.Task:
        """Give an agent a task and wait for the result. A long task goes on after this returns."""
        async with open_session(self._directory) as session:
            if session.caller.by_agent:
                return await session.dispatch(agent_name, input)
            with anyio.CancelScope(shield=True):  # or a task could start whose id nobody has
                run = await session.project.start(input, agent=agent_name, no_form=True)
            try:
                await anyio.lowlevel.checkpoint()
                await _report_progress(run, context, wait_seconds, run.task.position - 1)
                return await session.build_report(run)
            except asyncio.CancelledError:
                with anyio.CancelScope(shield=True):
                    await run.stop()
                raise

    async def get_task(
        self,
        task_id: str,
        context: Context[Any, Any],
        wait_seconds: Seconds = DEFAULT_WAIT_SECONDS,
        whole: Annotated[bool, Field(description="Do not shorten a long result")] = False,
    ) -> replies.Task:
        """Read a task's state and result, after waiting for its end."""
        async with open_session(self._directory) as session:
            run = await session.project.find(task_id)
            if not session.caller.by_agent:  # an agent's turn may hold the slot that the task needs
                known_question_ids = frozenset(question.id for question in await run.questions())
                await _report_progress(run, context, wait_seconds, run.task.seq, known_question_ids)
            reply = await session.build_report(run)
            return reply.model_copy(update={"result": run.task.result}) if whole else reply

    async def stop_task(self, task_id: str) -> replies.Task:
        """Stop a task and all that it dispatched."""
        async with open_session(self._directory) as session:
            if session.caller.by_agent:
                task = await asyncio.to_thread(session.client.stop_task_as_caller, task_id)
            else:
                task = await (await session.project.find(task_id)).stop()
            return replies.build_task_reply(task, [])


async def _report_progress(
    run: Run,
    context: Context[Any, Any],
    timeout: float,
    after: int,
    known_question_ids: frozenset[str] = frozenset(),
) -> None:
    """Reports progress until the task ends, `timeout` expires, or a new question opens."""
    step_count = 0
    with anyio.move_on_after(timeout):
        async with aclosing(run.events(after)) as events:
            async for event in events:
                if text := replies.describe_progress(event):
                    await context.report_progress(step_count := step_count + 1, message=text)
                is_new_question = isinstance(event, Question) and event.id not in known_question_ids
                if (
                    is_new_question
                    and {question.id for question in await run.questions()} - known_question_ids
                ):
                    return
