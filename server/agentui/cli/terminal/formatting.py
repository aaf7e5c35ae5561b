"""Formats tasks, worktrees, times and tables."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

lazy from rich.cells import cell_len, set_cell_size

from agentui.cli.terminal.sanitize import sanitize_line
from agentui.protocol.events import TaskChanged, WorktreeChanged
from agentui.protocol.responses import TaskTree

STATE_SYMBOLS = {
    "ok": "✓",
    "error": "✗",
    "rejected": "✗",
    "running": "●",
    "queued": "○",
    "waiting": "◐",
}
STATE_COLORS = {"ok": "green", "error": "red", "rejected": "red", "running": "cyan"}


def format_state(task: TaskChanged) -> str:
    text: str = task.state
    if task.reason not in (None, "failed"):
        text += f" ({task.reason})"
    if task.until:
        text += time.strftime(" until %a %H:%M", time.localtime(task.until))
    return text


def get_worktree_name(worktree: WorktreeChanged) -> str:
    return Path(worktree.path).name


def to_worktree_json(worktree: WorktreeChanged) -> dict[str, object]:
    return asdict(worktree) | {"name": get_worktree_name(worktree)}


def describe_unmerged_work(worktree: WorktreeChanged) -> str:
    """Return an empty string if `worktree` has no unmerged work."""
    if worktree.state == "conflict":
        return f"conflicts in {', '.join(worktree.conflicts[:5])}"
    file_count = worktree.files if worktree.state == "open" else 0
    qualifier = "" if worktree.proved else " of a task that has not ended well"
    return f"{file_count} changed file{'s' * (file_count > 1)}{qualifier}" if file_count else ""


def format_duration(seconds: float) -> str:
    minutes, remaining_seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{remaining_seconds:02}s" if minutes else f"{seconds:.1f}s"


def format_elapsed(task: TaskChanged) -> str:
    return format_duration((task.ended or time.time()) - task.started) if task.started else ""


def walk_task_tree(task: TaskTree, depth: int = 0) -> Iterator[tuple[int, TaskTree]]:
    yield depth, task
    for child in task.children:
        yield from walk_task_tree(child, depth + 1)


def format_table(rows: Sequence[Sequence[object]], *, crop: bool = True) -> str:
    cells = [[_format_cell(value) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(set_cell_size, row, widths, strict=True)) for row in cells)
    if crop and sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        lines = (_crop_line(line.rstrip(), width) for line in list(lines))
    return "\n".join(line.rstrip() for line in lines)


def _crop_line(line: str, width: int) -> str:
    return line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…"


def _format_cell(value: object) -> str:
    text = "" if value is None else str(value)
    return " " * (len(text) - len(text.lstrip(" "))) + sanitize_line(text)


def format_timestamp(timestamp: float) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(timestamp))
