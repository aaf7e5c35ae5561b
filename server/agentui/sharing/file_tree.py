"""A directory's files in memory, so that the content that was validated is what is written."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentui.protocol.errors import Invalid, TooLarge
from agentui.system.files import (
    STAGING_PREFIX,
    report_write_errors,
    resolve_symlinks,
    staging_path,
    write_staged,
)

MAX_FILES = 5000
MAX_BYTES = 50 * 1024 * 1024
# Marks a directory that AgentUI wrote, and records its origin and digest.
INSTALL_MANIFEST = ".agentui-receipt.json"

_IGNORED_NAMES = frozenset(
    {".git", "node_modules", "__pycache__", ".venv", ".DS_Store", INSTALL_MANIFEST}
)


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


FileTree = dict[str, File]  # by relative POSIX path


def walk_files(directory: Path) -> Iterator[Path]:
    """Yield every entry but directories. A symlink to a directory is yielded, not followed."""

    def raise_read_error(error: OSError) -> None:
        raise Invalid(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, subdirectories, names in directory.walk(on_error=raise_read_error):
        subdirectories[:] = sorted(
            name
            for name in set(subdirectories) - _IGNORED_NAMES
            if not name.startswith(STAGING_PREFIX)
        )
        yield from (parent / name for name in sorted(set(names) - _IGNORED_NAMES))


def read_tree(directory: Path) -> FileTree:
    """Read the files in `directory`. A symlink is read as its target, which must be inside it."""
    directory, size = resolve_symlinks(directory), 0
    tree: FileTree = {}
    for file in walk_files(directory):
        path = file.relative_to(directory).as_posix()
        if not resolve_symlinks(file).is_relative_to(directory):
            raise Invalid(
                f"{path} is a symlink that points outside {directory.name}. Put a copy there."
            )
        try:
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Invalid(f"{path} in {directory.name} is not a regular file.")
            check_size(directory.name, len(tree) + 1, size := size + status.st_size)
            tree[path] = File(file.read_bytes(), bool(status.st_mode & stat.S_IXUSR))
        except OSError as error:
            raise Invalid(f"Cannot read {file}: {error.strerror}.") from None
    return tree


def check_size(name: str, file_count: int, byte_count: int) -> None:
    if file_count > MAX_FILES or byte_count > MAX_BYTES:
        raise TooLarge(f"{name} exceeds the limit of {MAX_FILES:,} files or {MAX_BYTES >> 20} MB.")


def prefix_paths(directory: str, tree: FileTree) -> FileTree:
    return {f"{directory}/{path}": file for path, file in tree.items()}


def compute_digest(data: bytes) -> str:
    """Hash `data`, ignoring git's line-ending conversion."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:32]


def replace_directory(directory: Path, tree: FileTree) -> None:
    """Replace `directory` with `tree`. On failure, `directory` is unchanged."""
    with report_write_errors(directory):
        directory.parent.mkdir(parents=True, exist_ok=True)
        with staging_path(directory.parent) as staged:
            new_directory, backup_directory = staged / "new", staged / "old"
            for path, file in tree.items():
                write_staged(new_directory / path, file.data, 0o777 if file.executable else 0o666)
            if os.path.lexists(directory):
                directory.rename(backup_directory)
            try:
                new_directory.rename(directory)
            except BaseException:
                if os.path.lexists(backup_directory):
                    backup_directory.rename(directory)
                raise


def remove_directory(directory: Path) -> None:
    """Rename `directory` before deleting it, so that a crash leaves no partial directory."""
    with report_write_errors(directory), staging_path(directory.parent) as staged:
        directory.rename(staged)
