"""Loads a project's files, for the commands that need no server."""

import os
from pathlib import Path

from agentui.protocol.errors import NotFound
from agentui.system.project_root import find_root, has_project
lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.project.config.loader import read_project_file
lazy from agentui.project.model import Project
lazy from agentui.project.snapshot import load_requested_project


def find_project_root(directory: Path | None) -> Path:
    root = find_root(directory)
    if directory or has_project(root):
        return root
    raise NotFound("No .agentui/project.yaml is in this directory or above. Name one with -p DIR.")


def load_local_project(root: Path) -> Project:
    """Load the project as its files define it, whether or not it is approved."""
    requested = load_requested_project(
        root, read_project_file(root), create_engine_registry(os.environ).names
    )
    return requested.restrict_to(requested.grants)
