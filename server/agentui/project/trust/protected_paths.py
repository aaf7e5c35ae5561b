"""The files that configure a team, a CLI or git, which an agent needs approval to change."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from agentui.project.instructions import context_files, workflows
from agentui.project.model import SCAFFOLD_FILES, Agent, Project
from agentui.system.files import resolve_symlinks

_INSTRUCTION_FILES = (
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
)

# In lower case. Each protects a file or a whole directory of that name, at any depth.
PROTECTED_NAMES = frozenset(
    {".agentui", ".agents", ".agent", ".windsurf", ".aiyo", *map(str.casefold, _INSTRUCTION_FILES)}
    | {".claude", ".mcp.json", ".codex", ".gemini", ".grok", ".cursor"}
    | {".opencode", "opencode.json", "opencode.jsonc"}
    | {".git", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"}
)


def has_protected_name(relative: PurePath) -> bool:
    """A file named `HEAD` counts, since with it a directory can become a bare repository."""
    parts = [part.casefold() for part in relative.parts]
    return not PROTECTED_NAMES.isdisjoint(parts) or parts[-1:] == ["head"]


def is_configuration_path(directory: Path, path: str) -> bool:
    """Whether `path`, relative to `directory`, has a protected name before or after symlinks."""
    resolved = PurePath(
        os.path.relpath(resolve_symlinks(directory / path), resolve_symlinks(directory))
    )
    return has_protected_name(PurePath(path)) or has_protected_name(resolved)


def list_instruction_paths(project: Project) -> list[Path]:
    """Return the files and directories from which the project's agents get instructions."""
    working_directories = {project.root, *(agent.cwd for agent in project.agents)}
    paths = [agent.prompt_file for agent in project.agents if agent.prompt_file]
    for directory in project.imports:
        holds_source_code = any(cwd.is_relative_to(directory) for cwd in working_directories)
        subdirectories = [directory / name for name in ("rules", "skills", *workflows.DIRECTORIES)]
        paths += subdirectories if holds_source_code else [directory]
    # These are protected by name, and listed so that the targets of symlinks are too.
    parents = {
        path
        for cwd in working_directories
        for path in context_files.list_directories_to(project.root, cwd)
    }
    return paths + context_files.list_candidate_paths(parents - {project.root}, _INSTRUCTION_FILES)


def protect_paths(project: Project, paths: Iterable[Path]) -> Project:
    """Return `project` with those of `paths` that are under its root added to `protected_paths`."""
    protected_paths = {*project.protected_paths, *_relativize_paths(project.root, paths)}
    return replace(project, protected_paths=tuple(sorted(protected_paths)))


def list_state_files(project: Project, agent: Agent) -> tuple[str, ...]:
    """Return the agent's state files, which it may edit even inside a protected directory."""
    instructions_name, *names = SCAFFOLD_FILES
    if not agent.prompt_file or agent.prompt_file.name != instructions_name:
        return ()
    files = _relativize_paths(project.root, (agent.prompt_file.parent / name for name in names))
    return tuple(file for file in files if file not in project.protected_paths)


def _relativize_paths(root: Path, paths: Iterable[Path]) -> list[str]:
    return [str(path.relative_to(root)) for path in paths if path.is_relative_to(root)]
