"""Decide whether an edit changes what configures a team, a CLI or git."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from agentui.engines.permissions.imports import list_imported_paths, list_instruction_files
from agentui.engines.permissions.repositories import is_git_directory, list_configured_paths
from agentui.project.instructions.context_files import list_directories_to
from agentui.project.trust.protected_paths import PROTECTED_NAMES, has_protected_name
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks

MAX_SCANNED_ENTRIES = 20_000  # in configuration directories

_UNSCANNED_NAMES = {".git", "node_modules", "worktrees"}
_IMPORTING_FILES = (
    *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"),
    *(".claude/CLAUDE.md", ".claude/rules/**/*.md"),
)

type _Key = tuple[str, ...]


def is_protected(launch: LaunchConfig, path: Path) -> bool:
    """`path` is resolved, and under `launch.root`."""
    root = resolve_symlinks(launch.root)
    relative = path.relative_to(root)
    if str(relative) in launch.state_files:
        return False
    if has_protected_name(relative) or any(
        map(is_git_directory, list_directories_to(root, path.parent))
    ):
        return True
    # A worktree's edit is merged into the checkout, whose links and git settings then apply.
    roots = [root, *([resolve_symlinks(launch.origin.root)] if launch.origin else [])]
    key = _make_key(relative)
    for base in roots:
        directories = list_directories_to(base, (base / relative).parent)
        # Removing or renaming a parent directory changes the protected path too.
        for other_key in _make_keys(base, _list_protected_paths(launch, base, directories)):
            if key[: len(other_key)] == other_key[: len(key)]:
                return True
        # An import is one file: a mention such as `@app` protects nothing under `app/`.
        directories += {(base / path).parent for path in launch.protected_paths}
        imported = list_imported_paths(list_instruction_files(base, directories, _IMPORTING_FILES))
        if any(key == other_key[: len(key)] for other_key in _make_keys(base, imported)):
            return True
    return False


def _make_keys(base: Path, paths: Iterable[Path]) -> Iterator[_Key]:
    for target in map(resolve_symlinks, paths):
        if target.is_relative_to(base):
            yield _make_key(target.relative_to(base))


def _make_key(relative: Path) -> _Key:
    """macOS ignores letter case and Unicode normalization in file names."""
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in relative.parts)


def _list_protected_paths(
    launch: LaunchConfig, base: Path, directories: list[Path]
) -> Iterator[Path]:
    """Yield the paths that a name does not reveal: configured ones, and targets of symlinks."""
    listed_paths = [base / path for path in launch.protected_paths]
    named_paths = [
        path
        for directory in directories
        for path in directory.glob("*")
        if path.name.casefold() in PROTECTED_NAMES
    ]
    yield from (*listed_paths, *named_paths)
    yield from filter(
        Path.is_symlink, islice(_walk_files([*listed_paths, *named_paths]), MAX_SCANNED_ENTRIES)
    )
    for directory in directories:
        if directory == base or (directory / ".git").exists():
            yield from list_configured_paths(directory)


def _walk_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.name not in _UNSCANNED_NAMES and path.is_dir():
            for directory, subdirectories, files in path.walk():
                skipped = _UNSCANNED_NAMES | ({"local"} if directory.name == ".agentui" else set())
                subdirectories[:] = [name for name in subdirectories if name not in skipped]
                yield from (directory / name for name in files)  # which include all symlinks
