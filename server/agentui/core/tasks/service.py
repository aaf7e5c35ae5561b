"""What a user can do to a task: stop, withdraw, steer, resume and retry it."""

from dataclasses import replace

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.effective_settings import EffectiveSettings
from agentui.core.tasks.admission import TurnAdmission
from agentui.core.tasks.coordinator import TaskCoordinator, TaskRequest
from agentui.core.tasks.queue import is_unsent
from agentui.core.tasks.resume import RunResumer
from agentui.core.tasks.state_machine import TaskStateMachine
from agentui.core.turns.context import DispatchRequest
from agentui.protocol.errors import Conflict
from agentui.protocol.records import EndState, Task, Worktree
from agentui.protocol.text import validate_message
from agentui.store import records
from agentui.store.store import Store

RESOLVE_PROMPT = "Your worktree conflicts with the checkout. Resolve the conflict markers in it."


class TaskService:
    def __init__(
        self,
        *,
        store: Store,
        catalog: ProjectCatalog,
        active_tasks: ActiveTasks,
        settings: EffectiveSettings,
        state_machine: TaskStateMachine,
        admission: TurnAdmission,
        coordinator: TaskCoordinator,
        resumer: RunResumer,
    ) -> None:
        self._store, self._catalog, self._active_tasks = store, catalog, active_tasks
        self._settings, self._state_machine, self._admission = settings, state_machine, admission
        self._coordinator, self._resumer = coordinator, resumer

    async def get_task(self, id: str) -> Task:
        unfinished = self._active_tasks.tasks
        if id in unfinished:
            return unfinished[id]
        await self._store.commit()
        return unfinished.get(id) or records.get_task(self._store.database, id)

    async def stop_task(self, id: str) -> None:
        task = await self.get_task(id)
        if task.id not in self._active_tasks.tasks:
            return
        if is_unsent(task):
            await self.withdraw_message(id)
        else:
            await self._stop_tasks([task])

    async def withdraw_message(self, id: str) -> None:
        """Cancel a message that its agent has not received. No other task changes."""
        task = await self.get_task(id)
        if task.reason == "withdrawn":
            return
        if task.id not in self._active_tasks.tasks or not is_unsent(task):
            raise Conflict("That message is no longer queued, so it cannot be withdrawn.")
        self._coordinator.terminate_task(task, EndState("cancelled", "withdrawn"))

    async def stop_agent(self, project: str, agent: str) -> None:
        tasks = self._active_tasks.list_agent_tasks(project, agent)
        started = [task for task in tasks if not is_unsent(task)]
        if selected := started or [task for task in tasks if task.reason != "held"][:1]:
            await self._stop_tasks(selected)

    async def steer_task(self, id: str, message: str) -> None:
        validate_message(message)
        task = await self.get_task(id)
        if task.id not in self._active_tasks.tasks or task.end_state:
            raise Conflict("That task has ended. Send the agent a new message instead.")
        if task.compact:
            raise Conflict("A compaction cannot be steered. Send the agent a new message instead.")
        self._coordinator.steer_task(task, message)

    async def send_now(self, id: str) -> None:
        """Steer the running turn with a queued message if possible, and otherwise release it."""
        task = await self.get_task(id)
        if task.state != "queued":
            raise Conflict("That message is no longer queued.")
        steerable = [
            other
            for other in self._active_tasks.list_conversation_tasks(task)
            if other.state == "running"
            and not (other.end_state or other.compact)
            and task.options.permission in (None, other.options.permission)
            and self._settings.is_in_plan_mode(task) == other.plan_mode
        ]
        if steerable and is_unsent(task) and not task.compact:
            self._state_machine.terminate_task(task, EndState("cancelled", "steered"))
            self._coordinator.steer_task(steerable[0], task.prompt, task.attachments)
            for message in task.steering:
                self._coordinator.steer_task(steerable[0], message.text, message.attachments)
        else:
            self._release_message(task)

    async def retry_task(self, id: str) -> Task:
        task = await self.get_task(id)
        project = self._catalog.get_project(task.project)
        agent = project.get_agent(task.agent)
        options = task.options
        if task.parent and task.plan_mode:  # the new run has no ancestor to inherit it from
            options = replace(options, permission="plan")
        return self._coordinator.submit_task(
            TaskRequest(
                project, agent, task.prompt, task.attachments, options, compact=task.compact
            )
        )

    async def resume_task(self, id: str) -> None:
        task = await self.get_task(id)
        self._catalog.get_project(task.project)  # raises if its files are invalid
        if task.reason == "held":
            self._release_message(task)
        elif task.waits_for_reserve:
            self._coordinator.ignore_reserve(task)
        elif task.until:
            self._admission.reset_circuits(task)
            self._coordinator.resume_waiting_task(task)
        else:
            await self._resumer.resume_ended_task(task)

    async def dispatch_on_behalf(
        self, id: str, agent: str, message: str, worktree_id: str | None = None
    ) -> None:
        validate_message(message)
        task = await self.get_task(id)
        self._catalog.get_project(task.project).get_agent(agent)  # raises if there is none
        if not task.turns or task.compact:
            raise Conflict("That task has given no reply, so it cannot dispatch.")
        request = DispatchRequest({"agent": agent}, message, worktree_id=worktree_id)
        await self._resumer.dispatch_from_task(task, request)

    async def request_conflict_resolution(self, worktree: Worktree) -> None:
        """Give the worktree's agent the task of resolving its merge conflict."""
        if worktree.state != "conflict":
            raise Conflict("That worktree has no known conflict. Merge it.")
        agent_id = worktree.agent or ""
        if parent_id := (await self.get_task(worktree.task or "")).parent:
            await self.dispatch_on_behalf(parent_id, agent_id, RESOLVE_PROMPT, worktree.id)
        else:
            project = self._catalog.get_project(worktree.project)
            agent = project.get_agent(agent_id)
            request = TaskRequest(project, agent, RESOLVE_PROMPT, worktree_id=worktree.id)
            self._coordinator.submit_task(request)

    async def _stop_tasks(self, tasks: list[Task]) -> None:
        """`tasks` belong to one agent. Return once their turns have ended."""
        self._state_machine.hold_messages(tasks[0])
        for task in tasks:
            self._state_machine.terminate_task(task, EndState("cancelled", "stopped"))
        self._coordinator.start_ready_turns()
        run_ids = {task.run for task in tasks}
        stopping = [
            runner
            for runner in self._state_machine.running_turns.values()
            if runner.task.run in run_ids and runner.task.end_state
        ]
        for runner in stopping:
            await runner.finished.wait()

    def _release_message(self, task: Task) -> None:
        self._active_tasks.set_state(task, "queued")
        self._coordinator.start_ready_turns()
