"""Decide whether `--write-artifacts` may write a path that a model chose."""

from pathlib import Path

from agentui.cli.local_project import load_local_project
from agentui.engines.permissions import is_protected
from agentui.project.trust.protected_paths import has_protected_name, is_configuration_path
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks
from agentui.system.project_root import has_project


def is_protected_artifact(directory: Path, path: str) -> bool:
    """Whether `path`, relative to `directory`, would configure an agent, a CLI or git."""
    if is_configuration_path(directory, path):
        return True
    target = resolve_symlinks(directory / path)
    root = next(filter(has_project, target.parents), None)
    # A `directory` such as `.agentui/local/out` is the user's own choice.
    if root is None or has_protected_name(target.relative_to(root)):
        return False
    protected_paths = load_local_project(root).protected_paths
    launch = LaunchConfig(
        conversation="", agent="", root=root, cwd=root, protected_paths=protected_paths
    )
    return is_protected(launch, target)
