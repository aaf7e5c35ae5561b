"""Reads all of a project's files at one point in time, and lists the paths to watch."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentui.project.config.loader import (
    PROJECT_FILE,
    load_instructions,
    parse_project,
    read_project_file,
)
from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions.loader import list_watched_directories, load_rules_and_skills
from agentui.project.model import Project
from agentui.project.trust.grants import Grants, apply_grants, get_project_grants
from agentui.project.trust.hooks import HookFiles
from agentui.project.trust.protected_paths import list_instruction_paths, protect_paths
from agentui.system.files import resolve_symlinks


@dataclass(frozen=True)
class RequestedProject:
    """The configuration and grants that a project's files request, approved or not."""

    project: Project
    hooks: HookFiles
    grants: Grants

    def restrict_to(self, effective: Grants) -> Project:
        """Return the project limited to `effective` grants.

        Prompt files are read only here, so only approved ones are read.
        """
        project = load_rules_and_skills(load_instructions(apply_grants(self.project, effective)))
        # The effective instructions can differ from those that await approval.
        paths = [*list_instruction_paths(project), *list_instruction_paths(self.project)]
        project = protect_paths(project, paths)
        all_cwds_scanned = all(agent.cwd in self.hooks.directories for agent in project.agents)
        return replace(
            project, hooks_approved=all_cwds_scanned and effective.hooks == self.grants.hooks
        )


def load_requested_project(
    root: Path, text: str, engines: Collection[str], dependency_paths: set[Path] | None = None
) -> RequestedProject:
    project = parse_project(root, text, engines, dependency_paths)
    hooks = HookFiles(project)
    return RequestedProject(project, hooks, get_project_grants(project, hooks.digests))


@dataclass(frozen=True)
class ProjectSnapshot:
    outcome: RequestedProject | FileError
    paths: set[Path]  # a change to one of these can change `outcome`
    directories: set[Path] = field(default_factory=set)  # so can a new file in one of these


def take_snapshot(
    root: Path,
    engines: Collection[str],
    load_project: Callable[[set[Path]], RequestedProject] | None = None,
) -> ProjectSnapshot:
    """Load the project at `root`.

    If given, `load_project` replaces the reading of project.yaml, and adds the paths that it
    depends on to its argument.
    """
    paths = {root, root / PROJECT_FILE, resolve_symlinks(root / PROJECT_FILE)}
    try:
        requested = (
            load_project(paths)
            if load_project
            else load_requested_project(root, read_project_file(root), engines, paths)
        )
    except FileError as error:
        return ProjectSnapshot(error, paths | {error.file})
    extra_paths = requested.hooks.paths | list_watched_directories(requested.project)
    existing_paths = {resolve_symlinks(path) for path in extra_paths if os.path.lexists(path)}
    return ProjectSnapshot(
        requested, paths | extra_paths | existing_paths, set(filter(os.path.isdir, existing_paths))
    )
