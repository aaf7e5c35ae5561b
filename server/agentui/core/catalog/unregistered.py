"""Projects that a command opened and that the registry does not list."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from agentui.project.config.loader import read_project_file
from agentui.project.snapshot import (
    ProjectSnapshot,
    RequestedProject,
    load_requested_project,
    take_snapshot,
)
from agentui.store.store import Store
lazy from agentui.project.scaffolding.built_in_team import load_built_in_team

MAX_OPEN = 20  # each is watched, and read again at every reload


@dataclass(frozen=True, kw_only=True)
class UnregisteredProject:
    root: Path
    team: str | None = None  # the built-in team, if the directory has no project
    slug: str = ""
    allowed: dict[str, list[str]] = field(default_factory=dict)  # for a built-in team, by agent
    open: bool = True

    @property
    def key(self) -> Path:
        """Each built-in team is a separate project, with its own approval record."""
        return self.root / ".agentui" / self.team if self.team else self.root

    def load_requested(
        self, engines: Collection[str], seen: set[Path] | None = None
    ) -> RequestedProject:
        if self.team:
            requested = load_built_in_team(self.root, self.team, self.allowed, engines)
        else:
            requested = load_requested_project(
                self.root, read_project_file(self.root), engines, seen
            )
        return replace(
            requested, project=replace(requested.project, slug=self.slug or requested.project.slug)
        )

    def take_snapshot(self, engines: Collection[str]) -> ProjectSnapshot:
        return take_snapshot(self.root, engines, lambda seen: self.load_requested(engines, seen))


class UnregisteredProjects:
    """A closed project keeps its slug, and so its history, in case it is reopened."""

    def __init__(self, store: Store) -> None:
        self._store = store
        projects = store.get_setting("visits", list[UnregisteredProject]) or []
        self.by_key = {project.key: project for project in projects}  # the latest last

    def save_projects(self, *projects: UnregisteredProject) -> None:
        kept = {project.key: project for project in projects}
        self.by_key = {key: old for key, old in self.by_key.items() if key not in kept} | kept
        self._store.set_setting(
            "visits", _get_codec().dump_python(list(self.by_key.values()), mode="json")
        )

    def move_visits(self, new_roots: Mapping[Path, Path]) -> None:
        """`new_roots` maps the key of each project that has moved to its new root."""
        moved = [
            replace(self.by_key.pop(key), root=root)
            for key, root in new_roots.items()
            if key in self.by_key
        ]
        if moved:
            self.save_projects(*moved)

    def list_open(self) -> list[UnregisteredProject]:
        return [project for project in self.by_key.values() if project.open]

    def add_allow_pattern(self, project: UnregisteredProject, agent: str, pattern: str) -> None:
        patterns = [*project.allowed.get(agent, []), pattern]
        self.save_projects(replace(project, allowed=project.allowed | {agent: patterns}))


@lru_cache
def _get_codec() -> TypeAdapter[list[UnregisteredProject]]:
    return TypeAdapter(list[UnregisteredProject])
