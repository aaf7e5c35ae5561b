"""Tracks the directories that AgentUI wrote. Replacing a modified one requires `--force`."""

import json
import os
from pathlib import Path

from agentui.protocol.errors import Conflict, Refusal
from agentui.sharing.file_tree import (
    INSTALL_MANIFEST,
    File,
    FileTree,
    compute_digest,
    read_tree,
    replace_directory,
)


def write_with_manifest(directory: Path, tree: FileTree, origin: str) -> None:
    manifest = json.dumps({"origin": origin, "digest": _compute_tree_digest(tree)}, indent=2) + "\n"
    replace_directory(directory, tree | {INSTALL_MANIFEST: File(manifest.encode())})


def read_origin(directory: Path) -> str | None:
    return _read_manifest(directory).get("origin")


def matches_tree(directory: Path, tree: FileTree) -> bool:
    return _read_current_digest(directory) == _compute_tree_digest(tree)


def require_unmodified(directory: Path, verb: str) -> None:
    if not os.path.lexists(directory) or (directory.is_dir() and not any(directory.iterdir())):
        return
    recorded_digest = _read_manifest(directory).get("digest")
    if (
        not recorded_digest
        or recorded_digest != _read_current_digest(directory)
        or (directory / ".git").exists()
    ):
        reason = (
            "has been edited since AgentUI wrote it"
            if recorded_digest
            else "was not written by AgentUI"
        )
        raise Conflict(f"{directory} {reason}. To {verb} it anyway, add --force.")


def _read_manifest(directory: Path) -> dict[str, str]:
    try:
        return {
            key: str(value)
            for key, value in json.loads((directory / INSTALL_MANIFEST).read_bytes()).items()
        }
    except OSError, ValueError, AttributeError:
        return {}


def _read_current_digest(directory: Path) -> str | None:
    try:
        return _compute_tree_digest(read_tree(directory))
    except Refusal:
        return None


def _compute_tree_digest(tree: FileTree) -> str:
    return compute_digest(
        json.dumps(
            sorted((path, compute_digest(file.data)) for path, file in tree.items())
        ).encode()
    )
