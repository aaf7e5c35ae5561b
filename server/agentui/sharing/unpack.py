"""Imports a packed team. Its files are copied into the project and become the agents' sources."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentui.project.importers.plan import ImportPlan, ImportReport
from agentui.project.instructions import search_paths
from agentui.protocol.errors import Conflict, Invalid
from agentui.sharing import install_manifest
from agentui.sharing.file_tree import FileTree, read_tree
from agentui.sharing.install import to_directory_name
from agentui.sharing.sources import fetch_source
from agentui.system.files import confine_path

PACKAGES_DIRECTORY = f"{search_paths.AGENTUI_DIRECTORY}/teams"


def is_package(specifier: str) -> bool:
    is_archive = specifier.casefold().endswith((".tgz", ".tar.gz", ".tar"))
    return is_archive or (specifier.startswith(("npm:", "@")) and not os.path.lexists(specifier))


def unpack_package(
    specifier: str,
    root: Path,
    create_plan: Callable[[Path], ImportPlan],
    *,
    force: bool,
    dry_run: bool,
) -> ImportPlan:
    """Copy the package into `root` if `create_plan` accepts it. project.yaml is not written."""
    with fetch_source(specifier) as source:
        # A top-level dotfile is a tool's configuration, which a CLI might load.
        tree = {path: file for path, file in read_tree(source.directory).items() if path[0] != "."}
        name = to_directory_name(_read_package_name(tree) or Path(specifier).stem)
        target = confine_path(root, f"{PACKAGES_DIRECTORY}/{name}")
        try:
            trial_plan = create_plan(source.directory)
        except Invalid as error:
            message = str(error).replace(f"{source.directory}/", "")
            raise Invalid(message.replace(str(source.directory), source.origin)) from None
    for agent in trial_plan.result.project.agents:
        file = agent.prompt_file
        if file and file.is_relative_to(target) and str(file.relative_to(target)) not in tree:
            raise Conflict(f"{source.origin} no longer has {agent.id}. Remove that agent first.")
    if not force:
        install_manifest.require_unmodified(target, "replace")
    if dry_run:
        return replace(
            trial_plan, report=_strip_path_prefix(f"{source.directory}/", trial_plan.report)
        )
    install_manifest.write_with_manifest(target, tree, source.origin)
    return create_plan(target)


def _strip_path_prefix(prefix: str, report: ImportReport) -> ImportReport:
    """Return `report` with `prefix` removed, so that its paths are relative to the package."""
    lists: dict[str, Any] = {
        key: [replace(item, file=item.file.removeprefix(prefix)) for item in getattr(report, key)]
        for key in ("agents", "skills", "workflows", "rules", "skipped")
    }
    return replace(report, **lists)


def _read_package_name(tree: FileTree) -> str:
    with suppress(LookupError, ValueError, TypeError):
        return str(json.loads(tree["package.json"].data)["name"])[:100]
    return ""
