"""Writes an export. Without `force`, it replaces or removes only its own unedited files."""

import io
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import LiteralScalarString

from agentui.project.files.export_manifest import MANIFEST_PATH, read_export_manifest
from agentui.project.formats.yaml_tree import read_text
from agentui.project.model import Project
from agentui.protocol.errors import Invalid
from agentui.sharing.editor_formats import EDITORS, EditorExport
from agentui.sharing.file_tree import MAX_BYTES, File, compute_digest
from agentui.sharing.team_contents import collect_team_contents
from agentui.system.files import (
    confine_path,
    remove_stale_staging,
    report_write_errors,
    resolve_symlinks,
    write_atomic,
)

ROO_MODES_FILE = ".roomodes"
_EDITOR_DIRECTORIES = (".claude/", ".cursor/", ".windsurf/", ".devin/", ".roo/")


@dataclass
class ExportResult:
    written: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # path -> reason
    notes: list[str] = field(default_factory=list)


def export_project(project: Project, editor: str, *, force: bool, dry_run: bool) -> ExportResult:
    root, expected = project.root, EDITORS[editor](collect_team_contents(project))
    manifest = read_export_manifest(root)
    old_digests = manifest.get(editor, {})
    preview = _ExportWriter(
        project, old_digests, force, True, ExportResult(notes=list(expected.notes))
    )
    preview.apply_export(expected)
    if dry_run:
        return preview.result

    def save_manifest(digests: dict[str, str]) -> None:
        if digests != manifest.get(editor, {}):
            manifest[editor] = digests
            text = json.dumps(manifest, indent=2, sort_keys=True) + "\n"
            write_atomic(confine_path(root, MANIFEST_PATH), text.encode())

    remove_stale_staging((root / MANIFEST_PATH).parent)
    # New paths are recorded first, or after a crash they would count as the user's own files.
    save_manifest(preview.new_digests | old_digests)
    writer = _ExportWriter(project, old_digests, force, False, ExportResult(notes=expected.notes))
    try:
        writer.apply_export(expected)
    finally:
        save_manifest(writer.new_digests)
    return writer.result


class _ExportWriter:
    def __init__(
        self,
        project: Project,
        old_digests: dict[str, str],
        force: bool,
        dry_run: bool,
        result: ExportResult,
    ) -> None:
        self.root, self.force, self.dry_run, self.result = project.root, force, dry_run, result
        self.old_digests, self.new_digests = old_digests, dict(old_digests)
        self.prompt_files = {agent.prompt_file for agent in project.agents}

    def apply_export(self, expected: EditorExport) -> None:
        for path, file in expected.files.items():
            self.write_file(path, file)
        self.merge_file(expected.mcp_file, partial(_merge_mcp_server, expected.mcp_entry))
        if expected.modes:
            previous_slugs = [
                key.partition("#")[2]
                for key in self.old_digests
                if key.startswith(f"{ROO_MODES_FILE}#")
            ]
            if self.merge_file(
                ROO_MODES_FILE, partial(_merge_roo_modes, expected.modes, previous_slugs)
            ):
                self.new_digests = {
                    key: digest
                    for key, digest in self.new_digests.items()
                    if f"{ROO_MODES_FILE}#" not in key
                }
                self.new_digests |= {
                    f"{ROO_MODES_FILE}#{mode['slug']}": "" for mode in expected.modes
                }
        for path in sorted(self.old_digests.keys() - expected.files.keys() - {expected.mcp_file}):
            if path.startswith(_EDITOR_DIRECTORIES):
                self.remove_file(path)

    def write_file(self, path: str, file: File) -> bool:
        """Write `file` to `path`. Return True if `path` now has that content."""
        try:
            target = self._resolve_target(path)
            current_digest = self._read_digest(target)
            if current_digest == compute_digest(file.data):
                self.result.unchanged.append(path)
                if not self.dry_run:
                    remove_stale_staging(target.parent)
                if path in self.old_digests:
                    self.new_digests[path] = current_digest
                return True
            if current_digest and current_digest != self.old_digests.get(path) and not self.force:
                was_exported = path in self.old_digests
                raise Invalid(
                    "It has been edited." if was_exported else "AgentUI did not write it."
                )
        except Invalid as error:
            self.result.skipped[path] = str(error)
            return False
        if not self.dry_run:
            with report_write_errors(target):
                target.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(target, file.data, 0o777 if file.executable else 0o666)
        self.new_digests[path] = compute_digest(file.data)
        self.result.written.append(path)
        return True

    def merge_file(self, path: str, edit: Callable[[str], str]) -> bool:
        """Apply `edit` to a file that may hold the user's entries, which even `force` keeps."""
        try:
            target = self._resolve_target(path)
            text = edit(read_text(target) if target.exists() else "")
        except Invalid as error:
            self.result.skipped[path] = str(error)
        except ValueError, TypeError, AttributeError, LookupError, YAMLError:
            self.result.skipped[path] = "It is not valid, so nothing can be added to it."
        else:
            return self.write_file(path, File(text.encode()))
        return False

    def remove_file(self, path: str) -> None:
        del self.new_digests[path]
        with suppress(Invalid):
            target = self._resolve_target(path)
            if not (current_digest := self._read_digest(target)):
                return
            if current_digest != self.old_digests[path]:
                self.result.notes.append(f"{path} has no source now. It was edited, so it stays.")
                return
            self.result.removed.append(path)
            if not self.dry_run:
                with report_write_errors(target):
                    target.unlink()
                with suppress(OSError):
                    os.removedirs(target.parent)

    def _resolve_target(self, path: str) -> Path:
        if (target := resolve_symlinks(self.root / path)) != self.root / path:
            raise Invalid(f"It is reached through a symlink, to {target}.")
        if target in self.prompt_files:
            raise Invalid("It is the source of an agent.")
        return target

    def _read_digest(self, target: Path) -> str | None:
        if not os.path.lexists(target):
            return None
        if not target.is_file() or target.stat().st_size > MAX_BYTES:
            raise Invalid("It is not a regular file, or is too large.")
        try:
            return compute_digest(target.read_bytes())
        except OSError as error:
            raise Invalid(f"Cannot read it: {error.strerror}.") from None


def _merge_mcp_server(entry: dict[str, Any], text: str) -> str:
    settings = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    servers = settings.setdefault("mcpServers", {})
    existing_entry = servers.get("agentui", {})
    if entry.items() <= existing_entry.items():
        return text
    servers["agentui"] = existing_entry | entry
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def _merge_roo_modes(modes: list[dict[str, Any]], previous_slugs: list[str], text: str) -> str:
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    settings = yaml.load(text) or {}
    exported_slugs = {*previous_slugs, *(mode["slug"] for mode in modes)}
    custom_modes = settings.get("customModes") or []
    if [mode for mode in custom_modes if mode["slug"] in exported_slugs] == modes:
        return text
    for index in reversed(range(len(custom_modes))):
        if custom_modes[index]["slug"] in exported_slugs:
            del custom_modes[index]
    for mode in modes:
        role = mode["roleDefinition"]
        is_printable = all(line.isprintable() for line in role.split("\n"))
        custom_modes.append(
            mode | {"roleDefinition": LiteralScalarString(role) if is_printable else role}
        )
    settings["customModes"] = custom_modes
    yaml.dump(settings, buffer := io.StringIO())
    return buffer.getvalue()
