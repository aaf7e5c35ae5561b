"""Assigns worktrees to isolated tasks, and removes them when their work is merged."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.vcs import merge
from agentui.project.files.local_directory import ensure_local_directory
from agentui.protocol.errors import Conflict, NotFound
from agentui.protocol.events import WorktreeChanged, WorktreeState
from agentui.protocol.ids import generate_id
from agentui.protocol.records import Task, Worktree, to_event
from agentui.store import records
from agentui.store.store import Store
from agentui.system.background_jobs import BackgroundJobs
from agentui.system.git import Git, GitError
from agentui.system.project_root import explain_unsafe_root

CATCH_UP = "Catch up with the checkout"

log = logging.getLogger(__name__)


class WorktreeService:
    def __init__(self, store: Store, active_tasks: ActiveTasks, jobs: BackgroundJobs) -> None:
        self._store, self._active_tasks, self._jobs = store, active_tasks, jobs
        self._by_id: dict[str, Worktree] = {}  # those that are on disk
        self._lock = asyncio.Lock()
        # By checkout. Held from catching up to merging, so that a check is of what gets merged.
        self.merge_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def load(self) -> None:
        self._by_id = {
            candidate.id: candidate
            for candidate in await records.list_worktrees(self._store.database)
        }

    def list_worktrees(self, slug: str) -> list[Worktree]:
        return [candidate for candidate in self._by_id.values() if candidate.project == slug]

    def get_worktree(self, id: str) -> Worktree:
        if id not in self._by_id:
            raise NotFound(f"There is no worktree {id!r}. It may have been merged or discarded.")
        return self._by_id[id]

    async def acquire_worktree(
        self, task: Task, root: Path, commits: list[str]
    ) -> tuple[Worktree, list[str]]:
        """The task's worktree, and the files in which its prerequisites' work conflicts."""
        async with self._lock:
            worktree = self._find_reusable(task) or await self._create_worktree(task, root)
            inherited, worktree.unverified_seq = worktree.unverified_seq, self._store.seq
            if task.worktree == worktree.id and task.start_commit and worktree.state != "conflict":
                self._store.save_record(worktree)
                return worktree, []
            task.worktree, worktree.task, worktree.conversation = (
                worktree.id,
                task.id,
                task.conversation,
            )
            git, conflicts = self._open_repository(worktree), []
            await git.commit_all(f"{worktree.agent}: work in progress")
            now = await merge.snapshot_checkout(worktree)
            worktree.conflict_marker_files += await merge.merge_commit(git, now, CATCH_UP)
            for commit in commits:
                conflicts += await merge.merge_commit(git, commit, "Take in a prerequisite's work")
            worktree.conflict_marker_files = list(
                dict.fromkeys(worktree.conflict_marker_files + conflicts)
            )
            # It answers for what a failed task left there too.
            task.start_commit = now if inherited else await git.run("rev-parse", "HEAD")
            self._store.save_record(task)
            self._publish_state(worktree, "open")
            return worktree, conflicts

    async def sync_with_checkout(self, task: Task, worktree: Worktree) -> None:
        """With the checkout as it is now, unless the two conflict."""
        async with self._lock:
            git, now = self._open_repository(worktree), await merge.snapshot_checkout(worktree)
            if await git.has_ancestor("HEAD", now):
                return
            tip = await self._commit_all(worktree, task.title)
            if not (await git.merge_trees(now, tip))[1]:
                await merge.merge_commit(git, now, CATCH_UP)
                task.start_commit = now
                self._store.save_record(task)

    async def commit_changes(self, worktree: Worktree, title: str, written: Collection[str]) -> str:
        """Commit all that is in it: of ignored files, those that are `written`."""
        async with self._lock:
            git = self._open_repository(worktree)
            others = ("ls-files", "--others", "--ignored", "--exclude-standard", "--", *written)
            if written and (ignored := await git.list_paths(*others)):
                await git.run("add", "--force", "--", *ignored)
            worktree.unverified_seq = self._store.seq
            return await self._commit_all(worktree, title)

    def mark_verified(self, worktree: Worktree) -> None:
        worktree.unverified_seq = 0
        self._publish_state(worktree, worktree.state)

    async def get_diff(self, id: str) -> str:
        """What merging it would bring, committed or not."""
        async with self._lock:
            worktree = self.get_worktree(id)  # it may have gone while this waited
            git = self._open_repository(worktree)
            base = await git.run("merge-base", merge.get_run_ref(worktree), "HEAD")
            try:
                async with git.stage_temporarily() as now:
                    return await now.diff("--cached", base)
            except GitError:
                if not self._list_tasks_using(worktree):
                    raise
                return await git.diff(base, "HEAD")  # its files are changing under git

    async def merge_worktree(self, id: str, *, from_own_task: bool = False) -> list[str]:
        """Applies the worktree's changes to the checkout, or changes nothing if they conflict."""
        async with self._lock:
            worktree = self.get_worktree(id) if from_own_task else self.get_idle_worktree(id)
            tip = await self._commit_all(worktree, "work in progress")
            worktree.conflicts = worktree.conflict_marker_files or await merge.apply_to_checkout(
                worktree, self._open_repository(worktree), tip
            )
            self._publish_state(worktree, "conflict" if worktree.conflicts else "merged")
        if not worktree.conflicts and worktree.run not in self._active_tasks.tasks:
            await self.remove_merged(worktree.run)
        return worktree.conflicts

    async def discard_worktree(self, id: str) -> None:
        async with self._lock:
            await self._remove_worktree(self.get_idle_worktree(id), "discarded")

    def handle_run_ended(self, root: Task) -> None:
        if self.list_worktrees(root.project):
            self._jobs.spawn_job(self.remove_merged(root.run))

    async def remove_merged(self, run: str) -> None:
        """Remove the run's worktrees that hold nothing unmerged."""
        async with self._lock:
            for worktree in [
                candidate
                for candidate in self._by_id.values()
                if run in (candidate.run, candidate.task)
            ]:
                try:
                    if not self._list_tasks_using(worktree) and await self._is_fully_merged(
                        worktree
                    ):
                        await self._remove_worktree(
                            worktree, "merged" if worktree.state == "merged" else "empty"
                        )
                except GitError as error:
                    log.warning("Kept the worktree %s: %s", worktree.path, error)

    async def _is_fully_merged(self, worktree: Worktree) -> bool:
        git, tip = (
            self._open_repository(worktree),
            await self._commit_all(worktree, "work in progress"),
        )
        base = await git.run("merge-base", merge.get_run_ref(worktree), tip)
        if tip == base and worktree.files:
            worktree.state = "merged"  # as a part of another
        if await git.list_changed_files(base, tip) or await merge.list_nested_repositories(
            git, base
        ):
            return False
        own = await git.resolve_revision(
            f"refs/heads/{worktree.branch}"
        )  # the agent may have left that branch
        return own is None or await git.has_ancestor(tip, own)

    async def _commit_all(self, worktree: Worktree, title: str) -> str:
        git = self._open_repository(worktree)
        tip = await git.commit_all(f"{worktree.agent}: {title}")
        worktree.conflict_marker_files = [
            name
            for name in worktree.conflict_marker_files
            if merge.has_conflict_markers(git.directory / name)
        ]
        if files := len(await git.list_changed_files(f"{merge.get_run_ref(worktree)}...{tip}")):
            worktree.files = files
            self._publish_state(worktree, "conflict" if worktree.state == "conflict" else "open")
        return tip

    def _find_reusable(self, task: Task) -> Worktree | None:
        existing = [worktree for worktree in self._by_id.values() if Path(worktree.path).is_dir()]
        if named := [worktree for worktree in existing if worktree.id == task.worktree]:
            return named[0]
        own = [worktree for worktree in existing if worktree.conversation == task.conversation]
        if task.parent is None:
            return next((worktree for worktree in own if worktree.belongs_to_chat), None)
        # A conflict may be in any of the agent's conversations.
        conflicted = [
            worktree
            for worktree in existing
            if worktree.state == "conflict" or worktree.conflict_marker_files
        ]
        for worktree in [
            *([] if task.pinned else conflicted),
            *sorted(own, key=lambda candidate: -candidate.unverified_seq),
        ]:
            # Failed work is only for a dispatch that was made in the knowledge of it.
            follows = worktree.run == task.run and task.position > worktree.unverified_seq
            if follows and worktree.agent == task.agent and not self._list_tasks_using(worktree):
                return worktree
        return None

    async def _create_worktree(self, task: Task, root: Path) -> Worktree:
        try:
            git = await Git.find_repository(root)
        except GitError as error:
            raise GitError(f"`isolation: worktree` needs a git repository. {error}") from None
        if cause := explain_unsafe_root(git.directory):
            raise GitError(
                f"`isolation: worktree` would copy the git repository at {git.directory}, which"
                f" {cause}. Run `git init` in {root}, or remove `isolation`."
            )
        # A resumed task's conversation is full of the paths that it had.
        id = task.worktree if task.worktree and task.worktree not in self._by_id else generate_id()
        task.start_commit = None
        name = f"{task.agent}-{id[:8]}"
        worktree = Worktree(
            id=id,
            project=task.project,
            run=task.run,
            path=str(ensure_local_directory(root, "worktrees") / name),
            branch=f"agentui/{name}",
            checkout=str(git.directory),
            belongs_to_chat=task.parent is None,
        )
        start = await merge.snapshot_checkout(worktree)
        await git.run("worktree", "add", "--quiet", "-b", worktree.branch, worktree.path, start)
        self._by_id[id] = task.stamp(worktree)
        self._store.save_record(worktree)
        return worktree

    async def _remove_worktree(self, worktree: Worktree, state: WorktreeState) -> None:
        git = Git(Path(worktree.checkout))
        # Either may have been removed by hand.
        await git.try_run("worktree", "remove", "--force", worktree.path, allowed_exit_code=128)
        if Path(worktree.path).exists():
            raise GitError(f"git could not remove {worktree.path}. Remove it by hand.")
        await git.try_run("branch", "--delete", "--force", worktree.branch)
        del self._by_id[worktree.id]
        if all(other.run != worktree.run for other in self._by_id.values()):
            await git.run("update-ref", "-d", merge.get_run_ref(worktree))
        worktree.removed = True
        self._publish_state(worktree, state)

    def _open_repository(self, worktree: Worktree) -> Git:
        # Without its own `.git`, git would find the user's enclosing repository and commit there.
        if not Path(worktree.path, ".git").is_file():
            raise GitError(
                f"{worktree.path} is no longer a worktree. Its branch is {worktree.branch}."
            )
        return Git(Path(worktree.path))

    def _list_tasks_using(self, worktree: Worktree) -> list[Task]:
        return [task for task in self._active_tasks.tasks.values() if task.worktree == worktree.id]

    def get_idle_worktree(self, id: str) -> Worktree:
        worktree = self.get_worktree(id)
        if self._list_tasks_using(worktree):
            raise Conflict(f"{worktree.agent} is still working there. Wait for it, or stop it.")
        return worktree

    def _publish_state(self, worktree: Worktree, state: WorktreeState) -> None:
        worktree.state, worktree.proved = state, not worktree.unverified_seq
        if state != "conflict":
            worktree.conflicts = []
        self._store.append_event(to_event(WorktreeChanged, worktree))
        self._store.save_record(worktree)
