"""Finds and reads a project's context files, such as `AGENTS.md` and `CLAUDE.md`."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from agentui.protocol.text import truncate_middle
from agentui.system.files import resolve_symlinks

CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md")
NAMES = ("AGENTS.md", *CLAUDE_NAMES)
MAX_TEXT_LENGTH = 40_000  # characters


def list_directories_to(root: Path, cwd: Path) -> list[Path]:
    """Return `root` and each directory from there down to `cwd`."""
    intermediate_directories = [directory for directory in cwd.parents if root in directory.parents]
    return list(dict.fromkeys([root, *reversed(intermediate_directories), cwd]))


def list_candidate_paths(directories: Iterable[Path], names: Sequence[str] = NAMES) -> list[Path]:
    return [directory / name for directory in directories for name in names]


def is_external_symlink(file: Path, *boundaries: Path) -> bool:
    """Whether `file` resolves outside all `boundaries`.

    A symlink in a cloned repository must not cause a user's file to be sent to a model.
    """
    return not any(
        resolve_symlinks(file).is_relative_to(resolve_symlinks(boundary)) for boundary in boundaries
    )


def read_unloaded_files(
    root: Path, cwd: Path, loaded: Collection[Path], names: Sequence[str] = NAMES
) -> dict[Path, str]:
    """Read the first non-empty file of `names` in each directory from `root` to `cwd`.

    A directory with a file in `loaded` is skipped, since its files mostly duplicate each other.
    """
    texts: dict[Path, str] = {}
    for directory in list_directories_to(root, cwd):
        files = [
            file
            for file in list_candidate_paths([directory], names)
            if os.path.isfile(file)  # noqa: PTH113
        ]
        files = [file for file in files if not is_external_symlink(file, root, cwd)]
        if not any(file in loaded for file in files):
            for file in files:
                if text := read_context_file(file):
                    texts[file] = text
                    break
    return texts


def read_context_file(file: Path) -> str:
    with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
        return truncate_middle(stream.read(10 * MAX_TEXT_LENGTH).strip(), MAX_TEXT_LENGTH)
    return ""
