"""The files that the page may read: projects and `workspace_root`, except the state directory."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISDIR

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.protocol.errors import Invalid, NotFound
from agentui.system.files import resolve_symlinks

_IGNORED_NAMES = {".git", ".DS_Store"}


@dataclass(slots=True)
class DirectoryEntry:
    name: str
    path: str
    folder: bool
    size: int | None
    project: str | None


class FileBrowser:
    """A snapshot of the catalog's roots. Its methods read the disk, so they may block."""

    def __init__(self, catalog: ProjectCatalog) -> None:
        entries = (entry for entry in catalog.list_entries() if entry.root != catalog.registry_file)
        self._slugs = {str(entry.root): entry.slug for entry in entries}
        top, projects = catalog.registry.workspace_root, list(map(Path, self._slugs))
        self._roots = [top, *projects] if top else projects
        self._tops = [root for root in self._roots if not top or top not in root.parents]
        self._state_directory = resolve_symlinks(catalog.state_directory)

    def resolve_path(self, path: str) -> Path:
        """Resolves the absolute `path`. Every path outside the workspace raises the same error."""
        resolved = resolve_symlinks(path)
        if not (Path(path).is_absolute() and self._is_in_workspace(resolved)):
            raise NotFound(f"{path!r} is not in the workspace. Give a full path inside a project.")
        return resolved

    def resolve_file(self, path: str) -> Path:
        resolved = self.resolve_path(path)
        if not (os.access(resolved, os.R_OK) and resolved.is_file()) or self._is_state_file(
            resolved
        ):
            raise NotFound(f"There is no readable file {path!r}.")
        return resolved

    def is_visible(self, path: Path | str) -> bool:
        resolved = resolve_symlinks(path)
        return self._is_in_workspace(resolved) and os.access(resolved, os.F_OK)

    def list_roots(self) -> list[DirectoryEntry]:
        return [
            item for root in dict.fromkeys(self._tops) if (item := self._build_entry(str(root)))
        ]

    def list_directory(self, path: str) -> list[DirectoryEntry]:
        """Directories come first. Inaccessible entries, such as escaping symlinks, are omitted."""
        resolved = self.resolve_path(path)
        try:
            with os.scandir(resolved) as entries:
                names = [
                    entry.name
                    for entry in entries
                    if entry.name not in _IGNORED_NAMES
                    and entry.name == entry.name.encode(errors="replace").decode()
                    and (not (entry.is_symlink() or entry.is_dir()) or self.is_visible(entry.path))
                ]
        except FileNotFoundError:
            raise NotFound(f"There is no directory {path!r}.") from None
        except OSError as error:
            raise Invalid(f"Cannot list {path!r}: {error.strerror}.") from None
        prefix = str(Path(path)).rstrip("/") + "/"
        items = filter(None, (self._build_entry(prefix + name) for name in names))
        return sorted(items, key=lambda item: (not item.folder, item.name.casefold()))

    def _build_entry(self, path: str) -> DirectoryEntry | None:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each of many files is slow)
        except OSError:
            return None
        name = path.rpartition("/")[2] or "/"
        if S_ISDIR(status.st_mode):
            return DirectoryEntry(
                name, path, True, None, self._slugs.get(str(resolve_symlinks(path)))
            )
        return DirectoryEntry(name, path, False, status.st_size, None)

    def _is_in_workspace(self, path: Path) -> bool:
        roots = [root for root in self._roots if path.is_relative_to(root)]
        if any(self._state_directory in root.parents for root in roots):  # the demo lives there
            return True
        # Compared by inode, since some file systems give one directory several names.
        return bool(roots) and not any(
            _is_same_file(candidate, self._state_directory) for candidate in (path, *path.parents)
        )

    def _is_state_file(self, file: Path) -> bool:
        """Whether it is a hard link to the token or the database."""
        return file.stat().st_nlink > 1 and any(
            _is_same_file(file, candidate) for candidate in self._state_directory.iterdir()
        )


def _is_same_file(first: Path, other: Path) -> bool:
    with suppress(OSError):
        return first.samefile(other)
    return False
