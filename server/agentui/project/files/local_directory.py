"""`.agentui/local/`: a project's machine-local files, which git ignores."""

import os
import re
import secrets
from pathlib import Path

from agentui.system.files import (
    confine_path,
    report_write_errors,
    resolve_symlinks,
    staging_path,
    write_atomic,
    write_staged,
)


def ensure_local_directory(root: Path, name: str) -> Path:
    """Create and return `<root>/.agentui/local/<name>`. Reject a symlink out of `root`."""
    local_directory = confine_path(root, ".agentui/local")
    directory = confine_path(root, local_directory / name)
    with report_write_errors(directory):
        for ancestor in (*reversed(directory.parents), directory):
            if resolve_symlinks(root) in ancestor.parents:  # never recreate a deleted project
                ancestor.mkdir(exist_ok=True)
    if not os.path.lexists(local_directory / ".gitignore"):
        write_atomic(local_directory / ".gitignore", b"*\n")
    return directory


def store_upload(root: Path, name: str, data: bytes) -> Path:
    """Save `data` in a new directory, so that it keeps its `name` and overwrites nothing."""
    basename = Path(name.replace("\\", "/").rpartition("/")[2])
    stem, suffix = (re.sub(r"[^\w.() +,-]", "_", part) for part in (basename.stem, basename.suffix))
    safe_name = (stem[:48].strip(". ") or "file") + suffix[:12]  # within 255 bytes in any script
    directory = ensure_local_directory(root, "uploads") / secrets.token_hex(6)
    with report_write_errors(directory / safe_name), staging_path(directory.parent) as staged:
        write_staged(staged / safe_name, data)
        staged.rename(directory)
    return directory / safe_name
