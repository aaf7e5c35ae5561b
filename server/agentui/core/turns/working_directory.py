"""A turn's working directory: preparing it, running commands in it, and listing what changed."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.turns.context import TurnContext
from agentui.core.turns.progress import TurnProgress
from agentui.core.vcs import changed_files
from agentui.core.vcs.changed_files import ChangedLines
from agentui.core.vcs.worktrees import WorktreeService
from agentui.protocol.events import Proof, ToolCall, ToolResult
from agentui.protocol.ids import generate_id
from agentui.protocol.records import EndState, Task, Worktree
from agentui.protocol.text import truncate_middle
from agentui.protocol.turns import LaunchConfig, WorktreeOrigin
from agentui.store.store import Store
from agentui.system.commands import CommandResult, CommandRunner
from agentui.system.files import resolve_symlinks
from agentui.system.resources import render_template

MAX_OUTPUT = 8000  # characters of a command's output that a model is given
MAX_FILES = 200


def format_command_output(result: CommandResult) -> str:
    return truncate_middle(result.format_output(), MAX_OUTPUT)


def create_conflict_state(task: Task, files: list[str], *, merging: bool) -> EndState:
    text = render_template("prompts/conflict.md", task=task, files=files, merging=merging)
    return EndState("error", "conflict", text.strip())


class WorkingDirectory:
    def __init__(
        self,
        context: TurnContext,
        progress: TurnProgress,
        store: Store,
        active_tasks: ActiveTasks,
        worktrees: WorktreeService,
    ) -> None:
        self._task, self._project, self._agent = context.task, context.project, context.agent
        self._progress, self._store = progress, store
        self._active_tasks, self._worktrees = active_tasks, worktrees
        self.root, self.cwd = context.project.root, context.agent.cwd
        self.worktree: Worktree | None = None

    @property
    def conflict_marker_files(self) -> list[str]:
        return self.worktree.conflict_marker_files if self.worktree else []

    def adapt_launch(self, launch: LaunchConfig) -> LaunchConfig:
        # A worktree's copy of the hook files may hold another agent's edits, which nobody approved.
        hooks = launch.project_hooks and not self.worktree
        origin = WorktreeOrigin(launch.root, launch.project_hooks) if self.worktree else None
        return replace(launch, root=self.root, cwd=self.cwd, project_hooks=hooks, origin=origin)

    async def prepare(self, prerequisites: list[Task], runner: CommandRunner) -> EndState | None:
        """Enter and set up the agent's worktree, if it has one. Return an error if that fails."""
        task, agent = self._task, self._agent
        commits = list(dict.fromkeys(chain.from_iterable(other.commits for other in prerequisites)))
        task.commits = task.commits or commits
        if agent.isolation != "worktree":
            return None
        self._progress.set_activity("Preparing its worktree")
        worktree, conflicts = await self._worktrees.acquire_worktree(task, self.root, commits)
        self.worktree = worktree
        self.root = _map_to_worktree(self.root, worktree)
        self.cwd = _map_to_worktree(self.cwd, worktree)
        self.cwd.mkdir(parents=True, exist_ok=True)  # git does not track empty directories
        if conflicts:
            return create_conflict_state(task, conflicts, merging=False)
        if agent.setup and not worktree.prepared:
            result = await self.run_command(runner, "setup", agent.setup)
            worktree.prepared = result.succeeded
            self._store.save_record(worktree)
            if not result.succeeded:
                error = f"`{agent.setup}` failed:\n{format_command_output(result)}"
                return EndState("error", "setup", error)
        return None

    async def run_command(self, runner: CommandRunner, name: str, command: str) -> CommandResult:
        """Run `command`, and show it in the chat as a call of the tool `name`."""
        call = ToolCall(call=generate_id(), name=name, title=command, input={"command": command})
        self._progress.emit_tool_call(call)
        result = await self._progress.run_cancellable(
            runner.run_command(command, self.cwd, self._project.stall_timeout)
        )
        self._progress.emit_tool_result(
            ToolResult(call=call.call, output=result.format_output(), failed=not result.succeeded)
        )
        return result

    async def record_changes(self) -> ChangedLines:
        """Set `task.proof` to the files that the task has changed, and return their added lines."""
        task, database = self._task, self._store.database
        changes: ChangedLines = {}
        if task.recent_tool_calls:
            await self._store.commit()
        if self.worktree and task.start_commit:
            edited = await changed_files.find_edit_tool_changes(database, task)
            paths, root = [self.root / name for name in edited], resolve_symlinks(self.root)
            written = [str(path) for path in paths if resolve_symlinks(path).is_relative_to(root)]
            commit = await self._worktrees.commit_changes(self.worktree, task.title, written)
            task.commits = [commit]
            changes = await changed_files.find_worktree_changes(
                self.root, task.start_commit, commit
            )
        elif task.recent_tool_calls:
            # A shell command's changes can be attributed only if no other task used the checkout.
            if not task.host and self._active_tasks.is_only_tool_user(task):
                start_time = task.started or task.created
                changes = await changed_files.find_checkout_changes(self.root, start_time)
            changes |= await changed_files.find_edit_tool_changes(database, task)
        if changes or self.worktree:
            files, directory = (
                sorted(changes)[:MAX_FILES],
                str(self.root) if self.worktree else None,
            )
            task.proof = Proof(files=files, file_count=len(changes), folder=directory)
        return changes


def _map_to_worktree(directory: Path, worktree: Worktree) -> Path:
    """A `directory` outside the repository has no counterpart, and maps to the worktree's root."""
    is_inside = directory.is_relative_to(worktree.checkout)
    return Path(worktree.path, directory.relative_to(worktree.checkout) if is_inside else "")
