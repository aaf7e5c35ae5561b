"""Scans other tools' directories, and classifies each file as imported or skipped."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from agentui.project.config.agent_file import AgentFile, read_agent_file
from agentui.project.files.export_manifest import MANIFEST_PATH, list_exported_files
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions import search_paths, skills, workflows
from agentui.project.instructions.rules import read_rule
from agentui.protocol.errors import NotFound
from agentui.system.files import resolve_symlinks

TOOL_DIRECTORIES = (".claude", ".agent", ".agents", ".windsurf", ".aiyo")
KINDS = ("agents", "skills", "rules", *workflows.DIRECTORIES)


@dataclass(frozen=True)
class ScannedFile:
    name: str
    file: Path


@dataclass(frozen=True)
class SkippedFile:
    file: Path
    reason: str


@dataclass
class ScanResult:
    exported: set[Path]  # exported copies of the project's own files
    tool_directories: list[Path] = field(default_factory=list)  # the values for `imports`
    agents: dict[Path, AgentFile] = field(default_factory=dict)
    skills: list[ScannedFile] = field(default_factory=list)
    workflows: list[ScannedFile] = field(default_factory=list)
    rules: list[ScannedFile] = field(default_factory=list)
    rule_texts: dict[str, Path] = field(default_factory=dict)
    skipped: list[SkippedFile] = field(default_factory=list)


def list_importable_paths(root: Path) -> list[str]:
    return [name for name in TOOL_DIRECTORIES if _list_kinds(root / name)]


def scan_import(path: Path, root: Path) -> ScanResult:
    """Scan `path` for files to import into `root`.

    `path` is a project, a tool's directory, one of its `KINDS` subdirectories, a directory of
    agents, or one file.
    """
    path, result = resolve_symlinks(path), ScanResult(exported=list_exported_files(root))
    if not os.path.lexists(path):
        raise NotFound(f"There is no file or directory {path}.")
    if os.path.isfile(path):  # noqa: PTH113
        _Scanner(result, path.parent).scan_agents([path])
        return result
    tool_directories = [resolve_symlinks(path / name) for name in list_importable_paths(path)]
    if path.name in KINDS[1:] and not _list_kinds(path):
        _Scanner(result, search_paths.get_symlink_boundary(root, path.parent)).scan_tool_directory(
            path.parent, KINDS[1:]
        )
    elif (
        _list_kinds(path)
        and (not tool_directories or "agents" in _list_kinds(path))
        and path.name != "agents"
    ):
        tool_directories.append(path)
    elif not tool_directories:
        _Scanner(result, search_paths.get_symlink_boundary(root, path)).scan_agents(
            search_paths.list_files(path)
        )
        if path.name == "agents" and path.parent.name in TOOL_DIRECTORIES:
            _Scanner(
                result, search_paths.get_symlink_boundary(root, path.parent)
            ).scan_tool_directory(path.parent, KINDS[1:])
    for tool_directory in dict.fromkeys(tool_directories):
        _Scanner(
            result, search_paths.get_symlink_boundary(root, tool_directory)
        ).scan_tool_directory(tool_directory, KINDS)
    return result


def _list_kinds(directory: Path) -> list[str]:
    return [kind for kind in KINDS if os.path.isdir(directory / kind)]  # noqa: PTH112


class _Scanner:
    def __init__(self, result: ScanResult, boundary: Path) -> None:
        self.result, self.boundary = result, boundary

    def scan_tool_directory(self, tool_directory: Path, kinds: tuple[str, ...]) -> None:
        result, present_kinds = self.result, _list_kinds(tool_directory)
        initial_count = len(result.skills + result.workflows + result.rules)
        for kind in (kind for kind in kinds if kind in present_kinds):
            files = search_paths.list_files(tool_directory / kind)
            if kind == "agents":
                self.scan_agents(files)
            elif kind == "skills":
                self.scan_skills(tool_directory / kind, files)
            else:
                self.scan_rules_or_workflows(tool_directory / kind, files)
        if len(result.skills + result.workflows + result.rules) > initial_count:
            result.tool_directories.append(tool_directory)
        if "agents" in kinds:
            for path in sorted(tool_directory.glob("[!.]*")):
                if path.name not in present_kinds:
                    self.skip_file(path, "Only agents, skills, rules and workflows are imported.")

    def scan_agents(self, files: list[Path]) -> None:
        for file in self.filter_usable_files(files):
            try:
                self.result.agents[file] = read_agent_file(file)
            except FileError as error:
                self.record_error(error)

    def scan_skills(self, directory: Path, files: list[Path]) -> None:
        skill_files = skills.list_skill_files(directory)
        skill_directories = {file.parent for file in skill_files} - {directory}
        for file in files:
            if skill_directories.isdisjoint([file, *file.parents]) and file not in skill_files:
                reason = (
                    search_paths.get_skip_reason(file, self.boundary)
                    if file.parent == directory
                    else None
                )
                self.skip_file(
                    file, reason or f"A skill is a subdirectory of skills/ with a {skills.FILE}."
                )
        for file in self.filter_usable_files(skill_files):
            try:
                self.add_unique(self.result.skills, ScannedFile(skills.read_skill(file).name, file))
            except FileError as error:
                self.record_error(error)

    def scan_rules_or_workflows(self, directory: Path, files: list[Path]) -> None:
        for file in self.filter_usable_files(files):
            try:
                if directory.name == "rules":
                    self.add_rule(file)
                else:
                    name = workflows.read_workflow(directory, file).name
                    self.add_unique(self.result.workflows, ScannedFile(name, file))
            except FileError as error:
                self.record_error(error)

    def add_rule(self, file: Path) -> None:
        rule = read_rule(file)
        if (first_file := self.result.rule_texts.setdefault(rule.text, file)) == file:
            self.result.rules.append(ScannedFile(rule.name, file))
        else:
            self.skip_file(file, f"{first_file} has the same text, and comes first.")

    def add_unique(self, items: list[ScannedFile], item: ScannedFile) -> None:
        if duplicate := next((existing for existing in items if existing.name == item.name), None):
            self.skip_file(item.file, f"{duplicate.file} has the same name, and comes first.")
        else:
            items.append(item)

    def filter_usable_files(self, files: list[Path]) -> list[Path]:
        reasons = {
            file: search_paths.get_skip_reason(file, self.boundary)
            or _get_encoding_skip_reason(file)
            for file in files
        }
        exported_reason = f"`agentui export` made it from this project, as {MANIFEST_PATH} records."
        reasons |= dict.fromkeys(self.result.exported.intersection(files), exported_reason)
        self.result.skipped += (
            SkippedFile(file, reason) for file, reason in reasons.items() if reason
        )
        return [file for file, reason in reasons.items() if not reason]

    def record_error(self, error: FileError) -> None:
        self.skip_file(
            error.file, f"Line {error.line}: {error.cause}" if error.line else error.cause
        )

    def skip_file(self, file: Path, reason: str) -> None:
        self.result.skipped.append(SkippedFile(file, reason))


def _get_encoding_skip_reason(file: Path) -> str | None:
    return "Its path is not UTF-8." if re.search("[\ud800-\udfff]", str(file)) else None
