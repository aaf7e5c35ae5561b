"""Merges a worktree for the user, and reports conflicts as an error."""

from agentui.core.vcs.worktrees import WorktreeService
from agentui.protocol.errors import Conflict
from agentui.store.store import Store


async def merge_or_raise(worktrees: WorktreeService, store: Store, id: str) -> None:
    conflicts = await worktrees.merge_worktree(id)
    await store.commit()  # a conflict changes the worktree's state too
    if conflicts:
        raise Conflict(
            f"Nothing was merged, because of conflicts in: {', '.join(conflicts[:20])}. "
            "Have the agent resolve them, or edit the files and merge again."
        )
