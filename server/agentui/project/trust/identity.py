"""Evidence that a directory holds the same project as before, whatever its path is now."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentui.project.files.local_directory import ensure_local_directory
from agentui.project.trust.hooks import list_directories_to_checkout
from agentui.protocol.errors import Refusal
from agentui.system.files import write_atomic
from agentui.system.project_root import PROJECT_FILE

ID_FILE = Path(".agentui/local/project-id")


@dataclass(frozen=True, kw_only=True)
class Identity:
    team: str | None  # each built-in team in a directory is a separate project
    project_id: str | None  # survives any move and any copy, but not `git clone`
    fingerprints: tuple[str, ...]  # survive a rename within a file system, and no copy

    def is_same_directory(self, other: Identity) -> bool:
        return self.team == other.team and not set(self.fingerprints).isdisjoint(other.fingerprints)

    def has_same_id(self, other: Identity) -> bool:
        return (
            self.team == other.team
            and self.project_id is not None
            and (self.project_id == other.project_id)
        )

    def matches(self, other: Identity) -> bool:
        return self.is_same_directory(other) or self.has_same_id(other)

    def is_empty(self) -> bool:
        return not (self.project_id or self.fingerprints)


def read_identity(root: Path, team: str | None) -> Identity:
    fingerprints = tuple(_read_fingerprints(root))
    return Identity(team=team, project_id=_read_project_id(root), fingerprints=fingerprints)


def list_missing_id_files(root: Path) -> list[str]:
    """Return the paths, relative to `root`, that `ProjectIdWriter` would create."""
    names = (ID_FILE, ID_FILE.with_name(".gitignore"))
    return [str(name) for name in names if not os.path.lexists(root / name)]


class ProjectIdWriter:
    def __init__(self) -> None:
        self._fingerprints: dict[Path, set[str]] = {}

    def ensure_id(self, root: Path) -> None:
        """Write ID_FILE if `root` has `.agentui/` and no ID."""
        if not os.path.lexists(root / PROJECT_FILE.parent):
            return
        previous = self._fingerprints.get(root)
        self._fingerprints[root] = fingerprints = set(_read_fingerprints(root))
        # If only ID_FILE is gone, `rm -r` or `mv` may be deleting `root`. A new file would fail it.
        if (previous is not None and previous >= fingerprints) or _read_project_id(root):
            return
        with suppress(Refusal):  # a read-only project has only its fingerprints
            file = ensure_local_directory(root, ".") / ID_FILE.name
            if not file.is_symlink():
                write_atomic(file, f"{secrets.token_hex(16)}\n".encode())


def _read_project_id(root: Path) -> str | None:
    file = root / ID_FILE
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                if match := re.search(rb"[0-9a-f]{32}", stream.read(64)):
                    return match[0].decode()
    return None


def _read_fingerprints(root: Path) -> Iterator[str]:
    """Yield fingerprints of two files that `git clean -x` keeps when it deletes ID_FILE.

    File systems reuse the inode of a deleted file, so each fingerprint includes a ctime.
    """
    checkout = list_directories_to_checkout(root)[-1]
    for directory, name in ((root, PROJECT_FILE), (checkout, Path(".git/description"))):
        with suppress(OSError):
            status, subdirectory = (directory / name).stat(), root.relative_to(directory)
            yield f"{root.stat().st_ino}:{status.st_ino}:{status.st_ctime_ns}:{subdirectory}"
