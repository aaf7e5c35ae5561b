"""Previews a directory as a project and adds it to the registry."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.catalog.relocation import create_target
from agentui.engines.registry import EngineRegistry
from agentui.project.config import edits
from agentui.project.config.loader import PROJECT_FILE, read_project_file
from agentui.project.config.registry import list_registry_files, read_registry, read_registry_text
from agentui.project.formats.validation import resolve_path
from agentui.project.formats.yaml_edit import edit_yaml, format_inline
from agentui.project.model import Agent
from agentui.project.scaffolding.files import build_project_files
from agentui.project.scaffolding.stack_detection import detect_stack
from agentui.project.scaffolding.teams import get_default_engine, render_team_config
from agentui.project.snapshot import RequestedProject, load_requested_project
from agentui.project.trust.grants import Grants, list_non_default_grants
from agentui.protocol.errors import Conflict, Invalid
from agentui.system.files import confine_path, create_files, write_atomic
from agentui.system.project_root import require_safe_root


@dataclass(frozen=True)
class AddProjectPlan:
    """The effects of adding a directory as a project."""

    root: Path
    slug: str
    exists: bool
    files: dict[Path, bytes]
    request: RequestedProject
    changes: list[str]  # the non-default grants that the directory's own files request
    agents: tuple[Agent, ...]
    grants: list[str]  # what the chosen team has beyond the defaults


async def plan_project(
    catalog: ProjectCatalog,
    engines: EngineRegistry,
    directory: str,
    team: str | None = None,
    engine: str | None = None,
) -> AddProjectPlan:
    """`team` and `engine` apply only if `directory` has no project."""
    plan = await asyncio.to_thread(_build_plan, catalog, engines, directory, team, engine)
    if not plan.exists:
        return plan
    target = await asyncio.to_thread(create_target, plan.root, plan.request)
    return replace(plan, changes=catalog.relocator.list_changes(target))


async def add_project(
    catalog: ProjectCatalog,
    engines: EngineRegistry,
    directory: str,
    approve: list[str],
    team: str | None = None,
    engine: str | None = None,
) -> str:
    """Returns the project's slug. `approve` must equal the current preview's `changes`."""
    async with catalog.edit():
        plan = await plan_project(catalog, engines, directory, team, engine)
        if sorted(approve) != sorted(plan.changes):
            summary = "; ".join(plan.changes) or "nothing"
            raise Conflict(
                f"Beyond the defaults, this project asks for: {summary}. That is not what was"
                " approved. Preview it, and pass its `changes` as `approve`."
            )
        await asyncio.to_thread(register_project, catalog.registry_file, plan.root, plan.files)
        await catalog.match_record(plan.root, plan.request)
        catalog.trust_store.approve_grants(plan.root, plan.slug, plan.request.grants)
    return catalog.get_entry_by_root(plan.root).slug


def resolve_existing_directory(directory: str) -> Path:
    if not directory.strip().startswith(("/", "~")):
        raise Invalid(
            f"Give the directory's absolute path, starting with / or ~, not {directory[:200]!r}."
        )
    root = resolve_path(Path("/"), directory.strip())
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        raise Invalid(f"There is no directory {root}. Create it, or check the path.")
    require_safe_root(root)
    return root


def _build_plan(
    catalog: ProjectCatalog,
    engines: EngineRegistry,
    directory: str,
    team: str | None,
    engine: str | None,
) -> AddProjectPlan:
    root = resolve_existing_directory(directory)
    registered_roots = read_registry(catalog.registry_file).projects
    if root in registered_roots:
        raise Conflict(f"{root} is one of the projects already.")
    engine_names, entries, files = engines.names, catalog.list_entries(), {}
    if exists := os.path.lexists(root / PROJECT_FILE):
        requested = load_requested_project(root, read_project_file(root), engine_names)
        slug, own_grants = requested.project.slug, requested.grants
        if unregistered := catalog.unregistered.by_key.get(root):
            slug = unregistered.slug
        elif registered_roots and any(
            entry.slug == slug and entry.root in registered_roots and not entry.team
            for entry in entries
        ):
            cause = f"Another project has the slug {slug!r}. Set `slug` to something else here."
            raise Conflict(f"{root / PROJECT_FILE}: {cause}")
    else:
        slug, engine = catalog.suggest_slug(root), engine or get_default_engine()
        if team:
            text = render_team_config(
                team, root, engine_names, engine=engine, stack=detect_stack(root), slug=slug
            )
            files = {confine_path(root, PROJECT_FILE): text.encode()}
        else:
            text = format_inline({"agents": [{"id": "BOSS", "model": engine}]})
            files = build_project_files(root, slug, engine)
        requested = load_requested_project(root, text, engine_names)
        # Choosing a team approves it, but the directory may already contain hooks.
        own_grants = Grants(hooks=requested.grants.hooks)
    changes = list_non_default_grants(root, own_grants)
    grants = [
        grant for grant in list_non_default_grants(root, requested.grants) if grant not in changes
    ]
    return AddProjectPlan(
        root, slug, exists, files, requested, changes, requested.project.agents, grants
    )


def register_project(registry: Path, root: Path, files: Mapping[Path, bytes]) -> None:
    file = list_registry_files(registry)[-1]
    text = edit_yaml(
        file, read_registry_text(file), lambda data: edits.add_project(data, str(root))
    )
    with create_files(files):
        write_atomic(file, text.encode())
