"""Which files a task changed, and which of their lines it wrote."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentui.protocol.errors import Refusal
from agentui.protocol.events import ToolCall, ToolResult
from agentui.protocol.records import Task
from agentui.store import transcripts
from agentui.store.database import Database
from agentui.system.files import confine_path
from agentui.system.git import Git, GitError

MAX_FILE = 2 * 2**20  # bytes; a larger one is listed but not read

# By path from the project's root: the lines that were added, or none for all of them.
ChangedLines = dict[str, set[str] | None]


async def find_worktree_changes(root: Path, start: str, end: str) -> ChangedLines:
    git = Git(root)
    added = _parse_added_lines(await git.diff("--relative", "-U0", start, end))
    return {
        path: added.get(path, set())
        for path in await git.list_changed_files("--relative", start, end)
    }


async def find_edit_tool_changes(database: Database, task: Task) -> ChangedLines:
    diffs: dict[str, str] = {}
    made = []
    async for event in transcripts.iter_transcript(
        database, task.conversation, after=task.position
    ):
        if event.task == task.id and isinstance(event, ToolCall) and event.diff:
            diffs[event.call] = event.diff
        elif isinstance(event, ToolResult) and event.call in diffs and not event.failed:
            made.append(diffs.pop(event.call))
    return dict(_parse_added_lines("\n".join(made)))


async def find_checkout_changes(root: Path, since: float) -> ChangedLines:
    """Uncommitted files that were written since then, by whatever means."""
    git = Git(root)

    def list_recent_files(paths: list[str]) -> list[str]:
        return [path for path in paths if _get_modified_time(root / path) >= since]

    try:
        changes: ChangedLines = dict.fromkeys(
            list_recent_files(await git.list_paths("ls-files", "--others", "--exclude-standard"))
        )
        if edited := list_recent_files(await git.list_changed_files("--relative", "HEAD")):
            added = _parse_added_lines(await git.diff("--relative", "-U0", "HEAD"))
            changes |= {path: added.get(path, set()) for path in edited}
    except GitError:  # it need not be a repository
        return {}
    return changes


def iter_written_lines(
    root: Path | None, path: str, added: set[str] | None
) -> Iterator[tuple[int, str]]:
    """Those of the added lines that the file still holds, numbered; 0 if it is on a host."""
    if root is None:
        yield from ((0, line) for line in sorted(added or ()))
        return
    with suppress(OSError, Refusal):
        file = confine_path(root, path)
        if file.is_file() and file.stat().st_size <= MAX_FILE:
            lines = enumerate(file.read_text("utf-8", errors="replace").split("\n"), start=1)
            yield from (pair for pair in lines if added is None or pair[1].strip() in added)


def _parse_added_lines(diff: str) -> dict[str, set[str]]:
    added: dict[str, set[str]] = defaultdict(set)
    lines: set[str] = set()
    before = ""
    for line in diff.split("\n"):
        if line.startswith("+++ ") and before.startswith("--- "):
            name = before if line == "+++ /dev/null" else line
            lines = added[name[len("+++ b/") :].removesuffix("\t")]
        elif line.startswith("+"):
            lines.add(line[1:].strip())
        before = line
    return added


def _get_modified_time(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except OSError:
        return 0.0
