"""Routes that list, diff, merge and discard worktrees."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from agentui.core.vcs.checked_merge import merge_or_raise
from agentui.protocol.events import WorktreeChanged
from agentui.protocol.records import to_event
from agentui.protocol.text import truncate_middle
from agentui.web.dependencies import (
    CatalogDependency,
    StoreDependency,
    TaskServiceDependency,
    WorktreesDependency,
)

router = APIRouter(prefix="/api", tags=["worktrees"])

MAX_DIFF_LENGTH = 2_000_000  # characters


@router.get("/projects/{slug}/worktrees")
async def list_worktrees(
    worktrees: WorktreesDependency, catalog: CatalogDependency, slug: str
) -> list[WorktreeChanged]:
    """The project's worktrees that are on disk."""
    trees = worktrees.list_worktrees(catalog.get_entry(slug).slug)
    return [to_event(WorktreeChanged, tree) for tree in trees]


@router.get("/worktrees/{id}/diff", response_class=PlainTextResponse)
async def get_worktree_diff(worktrees: WorktreesDependency, id: str) -> bytes:
    """What merging a worktree would bring, as a unified diff."""
    text = await worktrees.get_diff(id)
    return truncate_middle(text, MAX_DIFF_LENGTH).encode(errors="replace")


@router.post("/worktrees/{id}/merge", status_code=204)
async def merge_worktree(worktrees: WorktreesDependency, store: StoreDependency, id: str) -> None:
    """Merges a worktree. With conflicts, nothing changes."""
    await merge_or_raise(worktrees, store, id)


@router.post("/worktrees/{id}/resolve", status_code=204)
async def resolve_worktree_conflict(
    task_service: TaskServiceDependency, worktrees: WorktreesDependency, id: str
) -> None:
    """Gives a worktree's agent the task of resolving its conflict."""
    await task_service.request_conflict_resolution(worktrees.get_idle_worktree(id))


@router.delete("/worktrees/{id}", status_code=204)
async def discard_worktree(worktrees: WorktreesDependency, id: str) -> None:
    """Discards a worktree and its work."""
    await worktrees.discard_worktree(id)
