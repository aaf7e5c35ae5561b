"""Drafts the files of a new agent, from the template or by a run of its parent."""

from dataclasses import dataclass

from agentui.core.queries import runs
from agentui.core.tasks.coordinator import TaskCoordinator, TaskRequest
from agentui.core.tasks.idempotency import IdempotencyGuard
from agentui.engines.registry import EngineRegistry
from agentui.project.model import Project
from agentui.protocol.responses import DEFERRED_SCHEMA, TaskTree
lazy from agentui.core.editing import agents


@dataclass
class AgentDraft:
    __pydantic_config__ = DEFERRED_SCHEMA

    files: dict[str, str]
    kept: list[str]
    task: TaskTree | None


class DraftService:
    def __init__(
        self, engines: EngineRegistry, coordinator: TaskCoordinator, idempotency: IdempotencyGuard
    ) -> None:
        self._engines = engines
        self._coordinator = coordinator
        self._idempotency = idempotency

    async def draft_agent(
        self,
        project: Project,
        values: agents.AgentFieldValues,
        *,
        by_parent: bool,
        key: str | None,
        request_fields: object,
    ) -> AgentDraft:
        """Write no file. `request_fields` is the JSON that `key` is bound to."""
        plan = agents.plan_agent(self._engines, project, values)
        files = plan.draft_files(project.root)
        existing_paths = [path for path in files if (project.root / path).exists()]
        if not (by_parent and plan.parents):
            return AgentDraft(files, existing_paths, None)
        task = await self._idempotency.create_task_once(
            key,
            ["draft", project.slug, request_fields],
            lambda: self._coordinator.submit_task(
                TaskRequest(project, project.get_agent(plan.parents[0]), plan.render_request())
            ),
        )
        return AgentDraft(files, existing_paths, runs.to_task_tree(task))
