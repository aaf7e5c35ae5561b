"""Routes that search and delete a project's memories."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi import Path as InPath

from agentui.protocol.events import Memory
from agentui.store import memories
from agentui.store.transcripts import LATEST
from agentui.web.dependencies import (
    Before,
    LastValidProject,
    Limit,
    MemoriesDependency,
    StoreDependency,
)

router = APIRouter(prefix="/api", tags=["memories"])


@router.get("/projects/{slug}/memories")
async def list_memories(
    store: StoreDependency,
    project: LastValidProject,
    q: Annotated[str, Query(max_length=500)] = "",
    before: Before = LATEST,
    limit: Limit = 100,
) -> list[Memory]:
    """The project's memories that contain every word, newest first."""
    return await memories.search_memories(store.database, project.slug, q, before, limit)


@router.delete("/projects/{slug}/memories/{id}", status_code=204)
async def delete_memory(
    project_memories: MemoriesDependency,
    project: LastValidProject,
    id: Annotated[int, InPath(ge=0, le=LATEST)],
) -> None:
    """Deletes a memory."""
    await project_memories.delete_memory(project.slug, id)
