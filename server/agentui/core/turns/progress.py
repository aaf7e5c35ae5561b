"""Reports one turn's events and activity, and holds its cancellation flag."""

import asyncio
from collections.abc import Awaitable

from agentui.core.state.agent_states import AgentStates
from agentui.protocol.events import Event, ToolCall, ToolResult
from agentui.protocol.records import Task
from agentui.protocol.text import summarize_line, truncate_middle
from agentui.store.store import Store

MAX_TOOL_OUTPUT = 50_000  # characters


class TurnCancelled(Exception):
    """The turn was cancelled while no engine was running it."""


class TurnProgress:
    def __init__(self, task: Task, store: Store, agent_states: AgentStates) -> None:
        self._task, self._store, self._agent_states = task, store, agent_states
        self._activity = ""
        self.cancelled = asyncio.Event()
        self.running_tool_calls: dict[str, str] = {}  # a description of each, by call id

    def emit_event(self, event: Event) -> None:
        self._store.append_event(self._task.stamp(event))

    def set_activity(self, activity: str) -> None:
        if activity != self._activity and not self.cancelled.is_set():
            self._activity = activity
            self._agent_states.set_activity(self._task, activity)

    def emit_tool_call(self, call: ToolCall) -> None:
        self.emit_event(call)
        self.running_tool_calls[call.call] = summarize_line(f"{call.name}: {call.title}", 120)
        self.set_activity(self.running_tool_calls[call.call])

    def emit_tool_result(self, result: ToolResult) -> None:
        result.output = truncate_middle(result.output, MAX_TOOL_OUTPUT)
        self.emit_event(result)
        self.running_tool_calls.pop(result.call, None)
        self.set_activity(next(iter(self.running_tool_calls.values()), "Thinking"))

    async def run_cancellable[T](self, awaitable: Awaitable[T]) -> T:
        """Raise `TurnCancelled` if the turn is cancelled before `awaitable` completes."""
        job = asyncio.ensure_future(awaitable)
        cancellation = asyncio.create_task(self.cancelled.wait())
        try:
            await asyncio.wait([job, cancellation], return_when=asyncio.FIRST_COMPLETED)
        finally:
            cancellation.cancel()
            job.cancel()
            await asyncio.wait([job])
        if job.cancelled():
            raise TurnCancelled
        return job.result()
