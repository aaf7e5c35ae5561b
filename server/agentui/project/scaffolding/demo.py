"""Copies the demo project to the state directory, where the user can edit it."""

import shutil
from pathlib import Path

from agentui.system.files import report_write_errors, resolve_symlinks, staging_path
from agentui.system.resources import TEMPLATES


def ensure_demo_project(state_directory: Path) -> Path:
    root = resolve_symlinks(state_directory / "demo")
    if not root.exists():
        with report_write_errors(root), staging_path(root.parent) as staged:
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(
                TEMPLATES / "demo", staged, ignore=ignore, copy_function=shutil.copyfile
            )
            staged.rename(root)
    return root
