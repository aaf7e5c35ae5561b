"""Writes a task's artifacts, whose paths a model chose, to a directory that the user chose."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from agentui.protocol.errors import Conflict, Invalid
from agentui.protocol.events import Artifact
from agentui.system.files import confine_path, create_files, remove_stale_staging, write_atomic


def write_artifacts(directory: Path, artifacts: Iterable[Artifact], *, replace: bool) -> list[Path]:
    """Write `artifacts` to `directory`. All paths are validated before any file is written."""
    files = {
        _resolve_artifact_path(directory, artifact.path): artifact.content.encode()
        for artifact in artifacts
    }
    existing = [path for path in files if path.exists()]
    differing = [path for path in existing if path.is_dir() or path.read_bytes() != files[path]]
    if conflicts := [path for path in differing if path.is_dir() or not replace]:
        raise Conflict(f"Nothing was written, since these exist: {', '.join(map(str, conflicts))}.")
    for path in existing:
        remove_stale_staging(path.parent)
    with create_files({path: data for path, data in files.items() if path not in existing}):
        for path in differing:
            write_atomic(path, files[path])
    return list(files)


def _resolve_artifact_path(directory: Path, path: str) -> Path:
    if ".git" in PurePosixPath(path.casefold()).parts:
        raise Invalid(f"The artifact {path} would be written inside .git.")
    return confine_path(directory, path)
