"""Finds a command's project root, and rejects directories that cannot be a project."""

import os
from contextlib import suppress
from pathlib import Path

from agentui.protocol.errors import Invalid
from agentui.system.files import resolve_symlinks
from agentui.system.state_directory import get_state_directory

PROJECT_FILE = Path(".agentui/project.yaml")


def has_project(directory: Path) -> bool:
    """True even for an unreadable project file, which must be reported and not skipped."""
    return os.path.lexists(directory / PROJECT_FILE)


def find_root(directory: Path | None = None) -> Path:
    """Return `directory`, or else the nearest project at or above the cwd, or else the cwd."""
    start = resolve_symlinks(directory or Path.cwd())
    return start if directory else next(filter(has_project, [start, *start.parents]), start)


def explain_unsafe_root(directory: Path) -> str | None:
    """Why agents must not work in `directory`, as a predicate such as "is your home directory"."""
    home, state_directory = Path.home(), get_state_directory()
    if _is_same_file(directory, home):
        return "is your home directory, where agents could read and write your keys and logins"
    if _contains(directory, home):
        return f"contains your home directory, {home}, where agents could read and write your keys"
    if _contains(directory, state_directory):
        relation = "is" if _is_same_file(directory, state_directory) else "contains"
        return (
            f"{relation} the state directory, {state_directory}, where agents could read the"
            " server's token and change your approvals"
        )
    return None


def describe_root_refusal(root: Path) -> str | None:
    """The cause and the fix, to follow the path `root`. None if it may be a project."""
    if not (cause := explain_unsafe_root(root)):
        return None
    message = f"This cannot be a project: it {cause}. Use the project's own directory instead."
    if has_project(root):
        message += (
            f" Commands in subdirectories find {root / PROJECT_FILE}: move or delete that file,"
            " or pass -p DIR."
        )
    return message


def require_safe_root(root: Path) -> None:
    if message := describe_root_refusal(root):
        raise Invalid(f"{root}: {message}")


def _contains(directory: Path, path: Path) -> bool:
    paths = {path, *path.parents, *resolve_symlinks(path).parents}
    return any(_is_same_file(directory, ancestor) for ancestor in paths)


def _is_same_file(first: Path, second: Path) -> bool:
    """By inode, since a bind mount or a case-insensitive file system gives it several paths."""
    with suppress(OSError):
        return first.samefile(second)
    return False
