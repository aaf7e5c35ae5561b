"""Finds or creates the project for a directory that a command names, and approves it."""

import asyncio
import os
from dataclasses import dataclass, replace
from pathlib import Path

from agentui.core.catalog.catalog import CatalogEntry, ProjectCatalog
from agentui.core.catalog.unregistered import MAX_OPEN, UnregisteredProject
from agentui.core.schedules.service import ScheduleService
from agentui.core.state.active_tasks import ActiveTasks
from agentui.engines.registry import EngineRegistry
from agentui.project.config.loader import PROJECT_FILE, derive_slug
from agentui.project.trust.grants import (
    Grants,
    list_escalations,
    list_non_default_grants,
    restrict_to_approved,
)
from agentui.protocol.errors import Conflict, Invalid, NotFound
from agentui.system.files import resolve_symlinks
from agentui.system.project_root import require_safe_root


@dataclass(frozen=True)
class OpenProjectResult:
    entry: CatalogEntry | None  # None if the project is new and `changes` need approval first
    changes: list[str]  # requested grants that are not approved


@dataclass(frozen=True)
class ProjectOpener:
    catalog: ProjectCatalog
    engines: EngineRegistry
    active_tasks: ActiveTasks
    schedules: ScheduleService

    async def open_directory(
        self, directory: str, team: str, approve: list[str] | None
    ) -> OpenProjectResult:
        """`team` applies if `directory` has no project. `approve` must equal its changes."""
        catalog = self.catalog
        async with catalog.edit():
            unregistered = _find_or_create_unregistered(catalog, directory, team)
            key, is_registered = unregistered.key, unregistered.key in catalog.registered_roots
            requested = await asyncio.to_thread(unregistered.load_requested, self.engines.names)
            had_record = bool(catalog.trust_store.get_record(key))
            target = await catalog.match_record(key, requested, unregistered.team)
            if moved := catalog.unregistered.by_key.get(key) if not unregistered.slug else None:
                unregistered = moved  # with its slug and the patterns that are always allowed
                requested = await asyncio.to_thread(unregistered.load_requested, self.engines.names)
            if record := catalog.trust_store.get_record(key):
                changes = list_escalations(
                    key,
                    restrict_to_approved(key, record.approved, requested.grants),
                    requested.grants,
                )
            elif unregistered.team:
                # AgentUI picks a built-in team's engine, so only the hooks need approval.
                changes = list_non_default_grants(
                    unregistered.root, Grants(hooks=requested.grants.hooks)
                )
            else:
                changes = [] if is_registered else catalog.relocator.list_changes(target)
            if approve is not None and sorted(approve) != sorted(changes):
                raise Conflict(
                    f"{unregistered.root} has changed since it was shown. Look at it again."
                )
            if changes and approve is None and not record:
                return OpenProjectResult(None, changes)
            if not (is_registered or unregistered.slug):
                preferred_slug = (
                    f"{derive_slug(unregistered.root)}-{team}"
                    if unregistered.team
                    else requested.project.slug
                )
                moved_slug = record.slug if record and not had_record else ""
                unregistered = replace(
                    unregistered, slug=moved_slug or catalog.find_unused_slug(preferred_slug, key)
                )
            if approve is not None or not record:
                slug = (
                    record.slug
                    if is_registered and record
                    else unregistered.slug or requested.project.slug
                )
                catalog.trust_store.approve_grants(key, slug, requested.grants)
                changes = []
            if not is_registered:
                catalog.unregistered.save_projects(replace(unregistered, open=True))
                self._close_oldest()
        return OpenProjectResult(catalog.get_entry_by_root(key), changes)

    def _close_oldest(self) -> None:
        projects = self.catalog.unregistered
        busy_slugs = {task.project for task in self.active_tasks.tasks.values()}
        busy_slugs |= {
            schedule.project
            for schedule in self.schedules.by_id.values()
            if schedule.state != "done"
        }
        if oldest := [
            project
            for project in projects.list_open()[:-MAX_OPEN]
            if project.slug not in busy_slugs
        ]:
            projects.save_projects(*(replace(project, open=False) for project in oldest))


def _find_or_create_unregistered(
    catalog: ProjectCatalog, directory: str, team: str
) -> UnregisteredProject:
    if not Path(directory).is_absolute():
        raise Invalid(f"Give the directory's absolute path, not {directory[:200]!r}.")
    root = resolve_symlinks(directory)
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises when access is denied)
        raise NotFound(f"There is no directory {root}.")
    require_safe_root(root)
    has_project = root in catalog.registered_roots or os.path.lexists(root / PROJECT_FILE)
    unregistered = UnregisteredProject(root=root, team=None if has_project else team)
    return catalog.unregistered.by_key.get(unregistered.key, unregistered)
