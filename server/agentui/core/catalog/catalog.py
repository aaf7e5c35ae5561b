"""Loads and watches the server's projects, restricted to the grants that the user approved."""

import asyncio
import logging
import os
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from agentui.core.catalog.relocation import Relocator, Target, create_target
from agentui.core.catalog.slugs import SlugAllocator
from agentui.core.catalog.trust_store import TrustStore
from agentui.core.catalog.unregistered import UnregisteredProjects
from agentui.core.state.questions import OpenQuestions
from agentui.engines.registry import EngineRegistry
from agentui.project.config import edits
from agentui.project.config.loader import derive_slug
from agentui.project.config.registry import Registry, list_registry_files, read_registry
from agentui.project.formats.yaml_tree import FileError
from agentui.project.model import Project
from agentui.project.scaffolding.demo import ensure_demo_project
from agentui.project.snapshot import ProjectSnapshot, RequestedProject, take_snapshot
from agentui.project.trust.hooks import HookFiles
from agentui.project.trust.identity import ProjectIdWriter
from agentui.project.trust.protected_paths import protect_paths
from agentui.project.writer import ApprovalPolicy, change_project
from agentui.protocol.errors import Conflict, Invalid, NotFound, Refusal
from agentui.protocol.events import ProjectChanged
from agentui.protocol.ids import make_unique_name
from agentui.store.store import Store
from agentui.system.callbacks import Signal
from agentui.system.files import resolve_symlinks
from agentui.system.project_root import explain_unsafe_root, has_project
from agentui.system.watch import Watcher

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    slug: str
    name: str
    description: str = ""
    root: Path
    team: str | None = None  # the built-in team, for a directory with no project
    scripted: bool = False
    error: str | None = None
    warnings: tuple[str, ...] = ()
    project: Project | None = None


class ProjectCatalog:
    def __init__(
        self,
        *,
        registry_file: Path,
        home: Path,
        engines: EngineRegistry,
        store: Store,
        questions: OpenQuestions,
        is_project_busy: Callable[[str], bool],
    ) -> None:
        self.registry_file, self.state_directory = registry_file.absolute(), home
        self._engines, self._store = engines, store
        self.registry = Registry()  # the last one that could be read
        self.project_changed = Signal[str]()  # by slug
        self.registry_loaded = Signal[Registry]()
        self.published = Signal[()]()  # once the entries are up to date
        self.trust_store = TrustStore(store, questions, self._publish_entries)
        self.unregistered = UnregisteredProjects(store)
        self.relocator = Relocator(store, self.trust_store, self.unregistered)
        self._id_writer = ProjectIdWriter()
        self.registered_roots: tuple[Path, ...] = ()  # the registry's projects, or the demo
        self.lock = asyncio.Lock()  # held from reading the files until the entries are published
        self.registry_error: str | None = None
        self._slugs = SlugAllocator(self.trust_store, self.unregistered, is_project_busy)
        self._warnings: tuple[str, ...] = ()
        self._snapshots: dict[Path, ProjectSnapshot] = {}
        self._entries: dict[str, CatalogEntry] = {}
        self._last_valid: dict[str, tuple[Project, HookFiles]] = {}
        self._watched_paths: set[Path] = set()
        self._watched_directories: set[Path] = set()

    async def start(self) -> None:
        self._watcher = Watcher(
            lambda path: path in self._watched_paths or path.parent in self._watched_directories
        )
        async with self.lock:
            await self.reload()
        self._watch_task = asyncio.create_task(self._reload_on_changes())

    async def close(self) -> None:
        self._watch_task.cancel()
        await asyncio.wait([self._watch_task])
        await asyncio.to_thread(self._watcher.close)

    def list_entries(self) -> list[CatalogEntry]:
        return list(self._entries.values())

    def get_entry(self, slug: str) -> CatalogEntry:
        if slug not in self._entries:
            slugs = ", ".join(self._entries)
            raise NotFound(f"There is no project {slug!r}. The projects are: {slugs}.")
        return self._entries[slug]

    def get_entry_by_root(self, key: Path) -> CatalogEntry:
        """`key` is the project's root, or its `UnregisteredProject.key`."""
        slugs = self._slugs.allocate_slugs(self._snapshots)
        return self._entries[next(slug for root, slug, _ in slugs if root == key)]

    def get_project(self, slug: str) -> Project:
        """For new work, which does not start while the files are broken."""
        if error := self.get_entry(slug).error:
            raise Invalid(error)
        return self._get_verified_project(slug)

    def find_last_valid(self, slug: str) -> Project | None:
        """For work that is under way, even if the project has since broken or been unlisted."""
        return self._get_verified_project(slug) if slug in self._last_valid else None

    def set_warnings(self, warnings: tuple[str, ...]) -> None:
        """Replaces the warnings about registry errors that are detected only at run time."""
        if warnings != self._warnings:
            self._warnings = warnings
            self._publish_entries()

    def handle_run_ended(self) -> None:
        if self._slugs.pending_renames:
            asyncio.get_running_loop().call_soon(self._publish_entries)

    def suggest_slug(self, root: Path) -> str:
        """Returns a slug for `root`. A registered one has a slug even with no project.yaml."""
        if root in self.registered_roots:
            return self.get_entry_by_root(root).slug
        return make_unique_name(derive_slug(root), self._entries)

    def find_unused_slug(self, preferred: str, key: Path) -> str:
        return self._slugs.find_unused_slug(preferred, key, self._entries)

    async def add_allow_pattern(self, slug: str, agent_id: str, pattern: str) -> None:
        """Saves an "Always allow" to the agent's `allow`."""
        pattern, entry = pattern.strip(), self.get_entry(slug)
        if entry.team:
            await self._add_built_in_allow_pattern(slug, agent_id, pattern)
            return
        await self.edit_project(
            slug,
            lambda data: edits.add_allow_pattern(data, agent_id, pattern),
            lambda approved, _: approved.with_allow_pattern(agent_id, pattern),
        )

    async def _add_built_in_allow_pattern(self, slug: str, agent_id: str, pattern: str) -> None:
        async with self.edit():
            unregistered = next(
                project for project in self.unregistered.by_key.values() if project.slug == slug
            )
            self.unregistered.add_allow_pattern(unregistered, agent_id, pattern)
            if record := self.trust_store.get_record(unregistered.key):
                self.trust_store.approve_grants(
                    unregistered.key, slug, record.approved.with_allow_pattern(agent_id, pattern)
                )

    @asynccontextmanager
    async def edit(self) -> AsyncGenerator[None]:
        """Holds `lock` for the block, then reloads and commits unless the block raised.

        The commit is under the lock, so the caller reads the entries that its edit produced.
        """
        async with self.lock:
            yield
            await self.reload()
            await self._store.commit()

    async def edit_project(
        self,
        slug: str,
        edit: Callable[[edits.Data], None],
        approve: ApprovalPolicy,
        files: Mapping[Path, bytes] | None = None,
    ) -> None:
        """Applies the user's `edit` to project.yaml. `approve` selects the grants it approves."""
        async with self.edit():
            root = self.get_project(slug).root
            if self.get_entry(slug).team:
                raise Conflict(f"A built-in team cannot be edited. Run `agentui init` in {root}.")
            requested = await asyncio.to_thread(
                change_project, root, self._engines.names, edit, files or {}
            )
            if record := self.trust_store.get_record(root):
                self.trust_store.approve_grants(root, slug, approve(record.approved, requested))

    async def reload(self) -> None:
        """Reads everything again. The caller holds `lock`."""
        needs_reload = True
        while needs_reload:
            registry, error, snapshots = await asyncio.to_thread(self._read_projects)
            targets = await asyncio.to_thread(self._identify_projects, snapshots)
            self.registry, self.registry_error, self._snapshots = registry, error, snapshots
            self.registry_loaded.emit(self.registry)
            self.relocator.match_records(targets, self.registered_roots)
            self._publish_entries()
            for target in targets:
                self.trust_store.set_identity(target.key, target.identity)
            files = list_registry_files(self.registry_file)
            paths = {*files, *map(resolve_symlinks, files)}
            paths.update(*(item.paths for item in self._snapshots.values()))
            self._watched_directories = set().union(
                *(item.directories for item in self._snapshots.values())
            )
            directories = {path.parent for path in paths} | self._watched_directories
            ancestors = {
                ancestor
                for item in {directory.parent for directory in directories}
                for ancestor in (item, *item.parents)
            }
            self._watched_paths = paths | directories | ancestors
            # Only the parent directory reports a rename, so ancestors within a root are watched.
            directories |= {
                ancestor
                for ancestor in ancestors
                if any(map(ancestor.is_relative_to, self._snapshots))
            }
            needs_reload = await self._watcher.set_directories(directories)

    async def match_record(
        self, key: Path, requested: RequestedProject, team: str | None = None
    ) -> Target:
        """Call inside `edit()`, before accessing the record of a project being opened."""
        target = await asyncio.to_thread(create_target, key, requested, team)
        if key != resolve_symlinks(self.state_directory / "demo"):
            self.relocator.match_records([target], self.registered_roots)
        return target

    def _identify_projects(self, snapshots: Mapping[Path, ProjectSnapshot]) -> list[Target]:
        targets = []
        demo = resolve_symlinks(
            self.state_directory / "demo"
        )  # deleting it resets it, and it stays approved
        for key, snapshot in snapshots.items():
            if isinstance(snapshot.outcome, RequestedProject) and key != demo:
                unregistered = self.unregistered.by_key.get(key)
                self._id_writer.ensure_id(snapshot.outcome.project.root)
                target = create_target(
                    key, snapshot.outcome, unregistered.team if unregistered else None
                )
                # A directory moved since its snapshot has no identity, but is not replaced.
                if has_project(target.root) or (target.identity.team and target.root.is_dir()):
                    targets.append(target)
        return targets

    async def _reload_on_changes(self) -> None:
        while True:
            await self._watcher.wait_for_changes()
            try:
                async with self.lock:
                    await self.reload()
            except Exception:
                log.exception("Could not reload the projects")

    def _read_projects(self) -> tuple[Registry, str | None, dict[Path, ProjectSnapshot]]:
        try:
            registry, error = read_registry(self.registry_file), None
            self.registered_roots = registry.projects or (
                ensure_demo_project(self.state_directory),
            )
        except Refusal as refusal:
            registry, error = self.registry, str(refusal)
        self._engines.load_custom_engines(registry.engines, self.registry_file.parent)
        names, unregistered_by_key = self._engines.names, self.unregistered.by_key
        snapshots = {
            root: take_snapshot(root, names)
            for root in self.registered_roots
            if root not in unregistered_by_key
        }
        for (
            key,
            unregistered,
        ) in unregistered_by_key.items():  # one that is listed later keeps its slug and history
            is_open = unregistered.open and os.path.isdir(unregistered.root)  # noqa: PTH112
            if key in self.registered_roots or (
                is_open and not explain_unsafe_root(unregistered.root)
            ):
                snapshots[key] = unregistered.take_snapshot(names)
        return (
            registry,
            error,
            {root: snapshots[root] for root in self.registered_roots} | snapshots,
        )

    def _publish_entries(self) -> None:
        entries = {
            slug: self._build_entry(root, slug, taken_slug)
            for root, slug, taken_slug in self._slugs.allocate_slugs(self._snapshots)
        }
        if self.registry_error:
            slug, file = make_unique_name("registry", entries), self.registry_file
            entries[slug] = CatalogEntry(
                slug=slug, name=file.name, root=file, error=self.registry_error
            )
        previous, self._entries = self._entries, entries
        self.trust_store.withdraw_other_questions(self._snapshots)
        for slug in previous | entries:
            if previous.get(slug) != entries.get(slug):
                self._store.append_event(ProjectChanged(project=slug))
                self.project_changed.emit(slug)
        self.published.emit()

    def _build_entry(self, root: Path, slug: str, taken_slug: str | None) -> CatalogEntry:
        outcome = self._snapshots[root].outcome
        last_valid, unregistered = self._last_valid.get(slug), self.unregistered.by_key.get(root)
        entry = CatalogEntry(
            slug=slug,
            name=last_valid[0].name if last_valid else root.name,
            root=unregistered.root if unregistered else root,
            team=unregistered.team if unregistered else None,
            warnings=self.registry.warnings + self._warnings,
        )
        if isinstance(outcome, FileError):
            return replace(entry, error=str(outcome))
        if taken_slug:
            cause = f"Another project has the slug {taken_slug!r}. Set `slug` in its project.yaml."
            return replace(entry, error=f"{root}: {cause}")
        effective_grants, notes = self.trust_store.review_grants(root, slug, outcome.grants)
        if pending_slug := self._slugs.pending_renames.get(root):
            notes.append(f"Its slug becomes {pending_slug!r} once it has no unfinished task.")
        try:
            project = replace(outcome.restrict_to(effective_grants), slug=slug)
        except FileError as error:
            return replace(entry, error=str(error))
        registry_files = [self.registry_file, resolve_symlinks(self.registry_file)]
        project = protect_paths(project, registry_files)
        self._last_valid[slug] = project, outcome.hooks
        engines = {agent.engine for agent in project.agents} & set(self._engines.names)
        return replace(
            entry,
            name=project.name,
            description=project.description,
            scripted=any(self._engines.get_engine(name).capabilities.scripted for name in engines),
            warnings=(*notes, *project.warnings, *entry.warnings),
            project=project,
        )

    def _get_verified_project(self, slug: str) -> Project:
        project, hooks = self._last_valid[slug]
        if project.hooks_approved and not hooks.is_unchanged():
            return replace(project, hooks_approved=False)
        return project
