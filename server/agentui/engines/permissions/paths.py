"""Resolve the paths that an agent names, and compare them with its project's directories."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks


def resolve_paths(cwd: Path, paths: Sequence[str]) -> list[Path]:
    """Return every file that a program could open for `paths`.

    A CLI may strip whitespace, expand `~`, and apply `..` before or after it follows symlinks.
    """
    expanded = [os.path.expanduser(path.strip()) for path in paths]  # noqa: PTH111
    absolute = [cwd / path for path in dict.fromkeys([*paths, *expanded])]
    forms = dict.fromkeys(form for path in absolute for form in (str(path), os.path.normpath(path)))
    # These links have another target in the agent's process than in the server's.
    per_process = ("/proc/", "/dev/fd/")
    return [
        Path(form) if form.startswith(per_process) else resolve_symlinks(form) for form in forms
    ]


def is_in_project(launch: LaunchConfig, path: Path) -> bool:
    """Whether the resolved `path` is under `launch.root` or `launch.cwd`."""
    return any(
        path.is_relative_to(resolve_symlinks(directory)) for directory in (launch.root, launch.cwd)
    )


def is_inside_project(launch: LaunchConfig, paths: Sequence[str], cwd: Path | None = None) -> bool:
    """Whether all `paths`, absolute or relative to `cwd` or `launch.cwd`, are in the project."""
    return all(is_in_project(launch, path) for path in resolve_paths(cwd or launch.cwd, paths))
