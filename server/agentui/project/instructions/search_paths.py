"""The directories that hold a project's rules and workflows, and which files in them load."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from agentui.project.files.export_manifest import list_exported_files
from agentui.project.formats.yaml_tree import FileError
from agentui.project.model import Project
from agentui.system.files import resolve_symlinks

AGENTUI_DIRECTORY = ".agentui"
SUFFIXES = (".md", ".mdc", ".markdown")
MAX_FILES = 5000
# In lower case, `changelog.md` is more likely a workflow or an agent.
_DOCUMENTATION_NAME = re.compile(r"(?i:readme)|LICEN[SC]E|CHANGELOG|CONTRIBUTING")


def list_search_directories(project: Project) -> list[tuple[Path, Path]]:
    """Return each directory that may hold `rules` and `workflows`, with its symlink boundary."""
    directories = (project.root / AGENTUI_DIRECTORY, *project.imports)
    return [(directory, get_symlink_boundary(project.root, directory)) for directory in directories]


def get_symlink_boundary(root: Path, directory: Path) -> Path:
    return root if directory.is_relative_to(root) else directory


def list_files(directory: Path) -> list[Path]:
    """List non-hidden files recursively. Symlinked and unreadable directories count as files."""
    files: list[Path] = []
    for parent, subdirectories, names in directory.walk(
        on_error=partial(_record_unreadable, files)
    ):
        subdirectories[:] = [
            name for name in subdirectories if name[0] != "." and name != "node_modules"
        ]
        files += (parent / name for name in names if name[0] != ".")
        if len(files) > MAX_FILES:
            raise FileError(
                directory, None, f"It holds more than the limit of {MAX_FILES:,} files."
            )
    return sorted(files)


def _record_unreadable(files: list[Path], error: OSError) -> None:
    if isinstance(error, PermissionError):
        files.append(Path(error.filename))


def get_skip_reason(file: Path, boundary: Path) -> str | None:
    """Return why `file` must not be loaded, or None if it may be."""
    if os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        return "It is a symlink to a directory, or a directory that cannot be read."
    if file.suffix.casefold() not in SUFFIXES:
        return "It is not a Markdown file."
    if match := _DOCUMENTATION_NAME.fullmatch(file.name.partition(".")[0]):
        return f"A {match[0].upper()} describes the directory."
    if not resolve_symlinks(file).is_relative_to(boundary):
        return f"It is a symlink that points outside {boundary}."
    return None


def iter_documents(project: Project, *kinds: str) -> Iterator[tuple[Path, Path]]:
    """Yield `(directory, file)` for each loadable file in the subdirectories named `kinds`."""
    exported = list_exported_files(project.root)
    for search_directory, boundary in list_search_directories(project):
        for directory in (search_directory / kind for kind in kinds):
            files = (file for file in list_files(directory) if file not in exported)
            yield from ((directory, file) for file in files if not get_skip_reason(file, boundary))
