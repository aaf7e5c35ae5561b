"""Reads a task's artifacts, and writes them into its project."""

from pathlib import Path

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.tasks.service import TaskService
from agentui.project.files.artifacts import write_artifacts
from agentui.protocol.errors import NotFound
from agentui.system.files import confine_path


class ArtifactService:
    def __init__(self, catalog: ProjectCatalog, task_service: TaskService) -> None:
        self._catalog = catalog
        self._task_service = task_service

    async def get_content(self, task_id: str, path: str) -> str:
        for artifact in (await self._task_service.get_task(task_id)).artifacts:
            if artifact.path == path:
                return artifact.content
        raise NotFound(f"That task has no artifact {path!r}.")

    async def save_artifacts(self, task_id: str, directory: str, *, replace: bool) -> list[Path]:
        task = await self._task_service.get_task(task_id)
        output_directory = confine_path(self._catalog.get_entry(task.project).root, directory)
        return write_artifacts(output_directory, task.artifacts, replace=replace)
