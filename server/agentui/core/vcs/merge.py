"""Merges work between a worktree and the user's checkout, with no loss on either side.

Each run has a hidden ref that follows the checkout: it gains a commit of the files as they are
whenever a worktree catches up, and a merge commit whenever one is merged. With that, all the rest
is ordinary git history: what is merged, what conflicts, and what a diff shows.
"""

import os
import re
from pathlib import Path

from agentui.protocol.errors import Conflict
from agentui.protocol.records import Worktree
from agentui.system.git import Git, GitError

CONFLICT_SUFFIX = ".agentui-conflict"  # ends the name of the other version of a file with no lines
_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


def get_run_ref(worktree: Worktree) -> str:
    return f"refs/agentui/{worktree.run}"


async def snapshot_checkout(worktree: Worktree) -> str:
    """A commit of the checkout's files as they are now."""
    async with Git(Path(worktree.checkout)).stage_temporarily() as checkout:
        return await _update_run_ref(checkout, worktree)


async def merge_commit(git: Git, commit: str, message: str) -> list[str]:
    """Merge that into a worktree. Conflicts are committed unresolved, and named."""
    merge = ("merge", "--quiet", "--allow-unrelated-histories", "-m", message, commit)
    if (await git.try_run(*merge))[0]:
        return []
    conflicts = await git.list_changed_files("--diff-filter=U")
    if not conflicts:
        raise GitError(f"git could not merge {commit} in {git.directory}.")
    for name in [name for name in conflicts if not has_conflict_markers(git.directory / name)]:
        # git has left only this side, which would pass for resolved and replace the other.
        both = await git.resolve_revision(f":2:{name}") and await git.resolve_revision(f":3:{name}")
        if both and not (git.directory / name).is_dir():
            written = await git.run("checkout-index", "--stage=3", "--temp", "--", name)
            (git.directory / written.partition("\t")[0]).replace(
                git.directory / f"{name}{CONFLICT_SUFFIX}"
            )
            conflicts.append(f"{name}{CONFLICT_SUFFIX}")
    await git.commit_all(message)
    return conflicts


def has_conflict_markers(path: Path) -> bool:
    return path.is_file() and (
        path.suffix == CONFLICT_SUFFIX or bool(_MARKER.search(path.read_bytes()))
    )


async def list_nested_repositories(git: Git, base: str) -> list[str]:
    """Submodules and clones that have changed. A commit holds none of their files."""
    parts = await git.list_paths("diff", "--raw", "--no-renames", "--ignore-submodules=none", base)
    modes = (part.split()[1] for part in parts[::2])
    return [name for mode, name in zip(modes, parts[1::2], strict=True) if mode == "160000"]


async def apply_to_checkout(worktree: Worktree, git: Git, tip: str) -> list[str]:
    """Applies the worktree to the checkout, or changes nothing and returns the conflicts."""
    if inner := await list_nested_repositories(
        git, await git.run("merge-base", get_run_ref(worktree), tip)
    ):
        raise Conflict(
            "The worktree was not merged, since git cannot carry work that is in repositories of "
            f"their own: {', '.join(inner[:20])}. Move them out of {worktree.path}, "
            "or undo that work."
        )
    async with Git(Path(worktree.checkout)).stage_temporarily() as checkout:
        current = await _update_run_ref(checkout, worktree)
        merged, conflicts = await checkout.merge_trees(current, tip)
        if conflicts:
            return conflicts
        if ignored := await _list_overwritten_ignored_paths(checkout, current, merged):
            raise Conflict(
                "The worktree was not merged, since it would replace what git ignores in the "
                f"checkout: {', '.join(ignored[:20])}. Remove that from {worktree.path}."
            )
        # This checks every file against the index before it writes any.
        await checkout.run("read-tree", "-m", "-u", current, merged)
        commit = await checkout.run(
            "commit-tree", merged, "-p", current, "-p", tip, "-m", worktree.branch
        )
        await checkout.run("update-ref", get_run_ref(worktree), commit)
        return []


async def _list_overwritten_ignored_paths(checkout: Git, current: str, merged: str) -> list[str]:
    """Returns the ignored files and directories that git would silently overwrite."""
    top, added = (
        checkout.directory,
        await checkout.list_changed_files("--diff-filter=A", current, merged),
    )
    ancestors = {str(ancestor) for name in added for ancestor in Path(name).parents[:-1]}
    taken = [name for name in added if os.path.lexists(top / name)]
    taken += sorted(
        name for name in ancestors if (top / name).is_symlink() or (top / name).is_file()
    )
    return [name for name in taken if await checkout.list_paths("ls-files", "--others", "--", name)]


async def _update_run_ref(checkout: Git, worktree: Worktree) -> str:
    before = await checkout.resolve_revision(
        get_run_ref(worktree)
    ) or await checkout.resolve_revision("HEAD")
    current = await checkout.commit_index(before, "The checkout, with its uncommitted changes")
    await checkout.run("update-ref", get_run_ref(worktree), current)
    return current
