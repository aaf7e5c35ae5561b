"""Starts a run from a user's message, at most once for an idempotency key."""

from agentui.core.chat.attachments import create_attachment
from agentui.core.queries import runs
from agentui.core.tasks.coordinator import TaskCoordinator, TaskRequest
from agentui.core.tasks.idempotency import IdempotencyGuard
from agentui.engines.registry import EngineRegistry
from agentui.project.model import Agent, Project
from agentui.protocol.records import RunOptions, Task
from agentui.protocol.responses import TaskTree
from agentui.store.store import Store


class RunStarter:
    def __init__(
        self,
        store: Store,
        engines: EngineRegistry,
        coordinator: TaskCoordinator,
        idempotency: IdempotencyGuard,
    ) -> None:
        self._store = store
        self._engines = engines
        self._coordinator = coordinator
        self._idempotency = idempotency

    async def start_run(
        self,
        project: Project,
        agent: Agent,
        message: str,
        *,
        attachment_paths: list[str],
        options: RunOptions,
        key: str | None,
        request_fields: object,
    ) -> TaskTree:
        """Return the committed root task. `request_fields` is the JSON that `key` is bound to."""

        def submit_task() -> Task:
            if options.engine:
                self._engines.get_engine(options.engine)  # raises if there is none
            attachments = [create_attachment(project.root, path) for path in attachment_paths]
            return self._coordinator.submit_task(
                TaskRequest(project, agent, message, attachments, options)
            )

        request = [project.slug, agent.id, request_fields]
        task = await self._idempotency.create_task_once(key, request, submit_task)
        accepted = runs.to_task_tree(task)
        await self._store.commit()
        return await runs.get_task_tree(self._store, task.id) if key else accepted
