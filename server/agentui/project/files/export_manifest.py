"""The manifest of the files that `agentui export` wrote, which are copies and never sources."""

import json
from pathlib import Path

from agentui.project.formats.yaml_tree import FileError, read_text
from agentui.system.files import resolve_symlinks

MANIFEST_PATH = ".agentui/exported.json"

ExportManifest = dict[str, dict[str, str]]  # editor -> path -> digest


def read_export_manifest(root: Path) -> ExportManifest:
    try:
        data = json.loads(read_text(root / MANIFEST_PATH, 8 << 20).removeprefix("\ufeff"))
        return {editor: dict(files.items()) for editor, files in data.items()}
    except FileError, ValueError, AttributeError:
        return {}  # every file is then treated as the user's


def list_exported_files(root: Path) -> set[Path]:
    return {
        resolve_symlinks(root) / path
        for files in read_export_manifest(root).values()
        for path in files
    }
