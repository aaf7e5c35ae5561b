"""Monitors and controls one task."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress

from agentui.client import Client
from agentui.protocol.errors import Conflict
from agentui.protocol.events import Answer, Event, Question, Reset, TaskChanged, WorktreeChanged
from agentui.protocol.responses import TaskTree
from agentui.protocol.states import UNFINISHED

OnQuestion = Callable[[Question], Answer | Awaitable[Answer | None] | None]


class Run:
    """A task on the server. It keeps running after this object or this program is gone."""

    def __init__(self, client: Client, task: TaskTree) -> None:
        self._client = client
        self.id = task.id
        self.task = task  # as last fetched

    async def refresh(self) -> TaskTree:
        self.task = await asyncio.to_thread(self._client.get_task, self.id)
        return self.task

    async def events(self, after: int | None = None) -> AsyncGenerator[Event]:
        """The run's events from the task's creation, or after that `seq`, until the task ends."""
        after, fetched_seq = self.task.position - 1 if after is None else after, self.task.seq
        while self.task.state in UNFINISHED or after < self.task.seq:
            stream = self._client.stream_run_events(self.task.run or "", after)
            async with aclosing(stream) as events:
                async for event in events:
                    after = event.seq
                    yield event
                    # An end before `fetched_seq` was followed by a resume.
                    if self._is_end_event(event) and event.seq >= fetched_seq:
                        return
            await self.refresh()  # this also reconnects, if the server has restarted

    async def wait(self, on_question: OnQuestion | None = None) -> TaskTree:
        """The task, once it has ended. A question that gets no `Answer` stays open for the page."""
        handled_ids: set[str] = set()

        async def handle_new_questions() -> None:
            for question in await self.questions() if on_question else ():
                if on_question and question.id not in handled_ids:
                    handled_ids.add(question.id)
                    result = on_question(question)
                    if answer := await result if inspect.isawaitable(result) else result:
                        with suppress(Conflict):  # it was answered elsewhere, or withdrawn
                            await self.answer(question, answer)

        while (task := await self.refresh()).state in UNFINISHED:
            await handle_new_questions()
            async for event in self.events(task.seq):
                if isinstance(event, Question | Reset):
                    await handle_new_questions()
        return task

    async def questions(self) -> list[Question]:
        """The run's open questions."""
        return await asyncio.to_thread(self._client.list_run_questions, self.task.run or "")

    async def unmerged(self) -> list[WorktreeChanged]:
        """The worktrees with unmerged work of the task or its descendants, as last fetched."""
        subtree = [self.task]
        for task in subtree:
            subtree += task.children
        if not (worktree_ids := {task.worktree for task in subtree if task.worktree}):
            return []
        worktrees = await asyncio.to_thread(self._client.list_worktrees, self.task.project or "")
        return [
            worktree
            for worktree in worktrees
            if worktree.id in worktree_ids and worktree.files and worktree.state != "merged"
        ]

    async def answer(self, question: Question, answer: Answer) -> Question:
        return await asyncio.to_thread(self._client.answer_question, question.id, answer)

    async def steer(self, message: str) -> TaskTree:
        """Sends a message to the task while it runs."""
        self.task = await asyncio.to_thread(self._client.steer_task, self.id, message)
        return self.task

    async def stop(self) -> TaskTree:
        """Stops the task and its descendants."""
        self.task = await asyncio.to_thread(self._client.stop_task, self.id)
        return self.task

    async def resume(self) -> TaskTree:
        """Resumes a task that failed, was stopped or was interrupted."""
        self.task = await asyncio.to_thread(self._client.resume_task, self.id)
        return self.task

    def _is_end_event(self, event: Event) -> bool:
        has_ended = isinstance(event, TaskChanged) and event.state not in UNFINISHED
        return has_ended and event.task == self.id
