"""Reopens the ended tasks of a run, for Resume and for a dispatch on an ended task's behalf."""

import asyncio
from dataclasses import dataclass

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.tasks import transitions
from agentui.core.tasks.coordinator import TaskCoordinator
from agentui.core.tasks.state_machine import TaskStateMachine
from agentui.core.tasks.waits import TaskWaits
from agentui.core.turns.context import DispatchRequest
from agentui.protocol.errors import Conflict
from agentui.protocol.events import Notice
from agentui.protocol.records import Task
from agentui.protocol.states import UNFINISHED, is_resumable
from agentui.store import records
from agentui.store.store import Store

# These failures are not caused by the task, so resuming its parent retries it.
TRANSIENT_FAILURES = ("logged_out", "missing", "down", "usage_limit", "crashed", "stalled")


@dataclass(frozen=True)
class _Run:
    tasks: dict[str, Task]  # by id, each after its parent
    undelivered_ids: set[str]  # tasks whose result no turn has read


class RunResumer:
    def __init__(
        self,
        store: Store,
        active_tasks: ActiveTasks,
        state_machine: TaskStateMachine,
        waits: TaskWaits,
        coordinator: TaskCoordinator,
    ) -> None:
        self._store, self._active_tasks = store, active_tasks
        self._state_machine, self._waits, self._coordinator = state_machine, waits, coordinator
        self.reopen_lock = asyncio.Lock()  # pruning holds it too

    async def resume_ended_task(self, task: Task) -> None:
        async with self.reopen_lock:
            run = await self._load_run(task.run)
            for resumable in _list_resumable_tasks(run.tasks[task.id], run):
                self._advance_reopened(self._reopen_tasks(resumable, run))
                self._coordinator.start_ready_turns()

    async def dispatch_from_task(self, task: Task, request: DispatchRequest) -> None:
        """If `task` has ended, reopen it so that it reads the child's result."""
        async with self.reopen_lock:
            run = await self._load_run(task.run)
            reopened = self._reopen_tasks(run.tasks[task.id], run)
            self._coordinator.create_child(run.tasks[task.id], request)
            self._advance_reopened(reopened)
            self._coordinator.start_ready_turns()

    async def _load_run(self, run_id: str) -> _Run:
        """Repeat the query until the stored tasks agree with those in memory."""
        database, unfinished = self._store.database, self._active_tasks.tasks
        while True:
            await self._store.commit()
            undelivered_ids = await records.list_undelivered_task_ids(database, run_id)
            stored = await records.list_subtree(database, run_id)
            if all((task.state in UNFINISHED) == (task.id in unfinished) for task in stored):
                tasks = {task.id: unfinished.get(task.id, task) for task in stored}
                return _Run(tasks, undelivered_ids)

    def _reopen_tasks(self, task: Task, run: _Run) -> list[Task]:
        """Reopen `task`, its ancestors, and the descendants and dependents that were cut short."""
        lineage = [task]
        while parent_id := lineage[-1].parent:
            lineage.append(run.tasks[parent_id])
        self._require_reopenable(lineage)
        lineage_ids = {member.id for member in lineage}
        reopened: dict[str, Task] = {}
        for member in run.tasks.values():
            was_cut_short = member.state == "interrupted" or member.reason in (
                "parent_ended",
                *TRANSIENT_FAILURES,
            )
            follows_parent = (
                was_cut_short and member.id in run.undelivered_ids and member.parent in reopened
            )
            follows_prerequisite = member.state == "skipped" and any(
                id in reopened for id in member.after
            )
            if member.state not in UNFINISHED and (
                member.id in lineage_ids or follows_parent or follows_prerequisite
            ):
                reopened[member.id] = member
        for member in reopened.values():
            self._reopen_task(member)
        return list(reopened.values())

    def _require_reopenable(self, lineage: list[Task]) -> None:
        if any(member.end_state and member.id in self._active_tasks.tasks for member in lineage):
            raise Conflict("That run is still stopping. Try again in a moment.")
        root = lineage[-1]
        if root.schedule and any(
            other.run != root.run and other.schedule == root.schedule
            for other in self._active_tasks.list_agent_tasks(root.project, root.agent)
        ):
            raise Conflict("Another run of that schedule has not ended, and they never overlap.")

    def _reopen_task(self, task: Task) -> None:
        if task.state != "ok" and task.turns:
            self._store.append_event(task.stamp(Notice(kind="resumed", text="Resumed.")))
        transitions.reopen(task)
        self._store.cancel_delivery(task.id)
        self._active_tasks.add_task(task)
        if task.turns:  # it may wait for its workers before its next turn
            self._waits.start_timeout(task)

    def _advance_reopened(self, reopened: list[Task]) -> None:
        self._state_machine.advance_tasks(*reversed(reopened))
        if reopened and (parent := self._active_tasks.get_parent(reopened[0])):
            dependents = self._active_tasks.list_dependents(reopened[0])
            self._state_machine.advance_tasks(parent, *dependents)


def _list_resumable_tasks(task: Task, run: _Run) -> list[Task]:
    """Return `task`, or, if it continued without them, its descendants whose host was lost."""
    if is_resumable(task.state, task.reason):
        return [task]
    subtree_ids = {task.id}
    subtree_ids.update(other.id for other in run.tasks.values() if other.parent in subtree_ids)
    disconnected = [
        other
        for other in run.tasks.values()
        if other.id in subtree_ids and other.reason == "cut_off"
    ]
    if not disconnected:
        raise Conflict("Only a task that failed, was stopped or was interrupted can be resumed.")
    return disconnected
