"""Allocates project slugs. History is stored by slug, so a slug stays with its directory."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path

from agentui.core.catalog.trust_store import TrustStore
from agentui.core.catalog.unregistered import UnregisteredProjects
from agentui.project.config.loader import derive_slug
from agentui.project.snapshot import ProjectSnapshot, RequestedProject
from agentui.protocol.ids import make_unique_name
from agentui.system.files import resolve_symlinks


class SlugAllocator:
    def __init__(
        self,
        trust_store: TrustStore,
        unregistered: UnregisteredProjects,
        is_project_busy: Callable[[str], bool],
    ) -> None:
        self._trust_store, self._unregistered = trust_store, unregistered
        self._is_project_busy = is_project_busy  # whether a slug has unfinished tasks
        self.pending_renames: dict[Path, str] = {}  # new slugs, deferred until the project is idle

    def allocate_slugs(
        self, snapshots: Mapping[Path, ProjectSnapshot]
    ) -> list[tuple[Path, str, str | None]]:
        """Returns each root, its slug, and its requested slug if another project owns that."""
        requested, previous, self.pending_renames = {}, {}, {}
        for root, snapshot in snapshots.items():
            record = self._trust_store.get_record(root)
            previous[root] = record.slug if record else None
            outcome = snapshot.outcome
            configured = outcome.project.slug if isinstance(outcome, RequestedProject) else None
            preferred = configured or previous[root] or derive_slug(root)
            requested[root] = self._avoid_foreign_slug(root, preferred, previous[root], snapshots)
            if record and record.slug != requested[root] and self._is_in_use(root, record.slug):
                self.pending_renames[root], requested[root] = requested[root], record.slug
        owners = {project.slug: key for key, project in self._unregistered.by_key.items()}
        # A project that already had its requested slug takes precedence.
        for root in sorted(requested, key=lambda root: requested[root] != previous[root]):
            owners.setdefault(requested[root], root)
        slugs = []
        for root, preferred in requested.items():
            slug = preferred if owners[preferred] == root else make_unique_name(preferred, owners)
            owners[slug] = root
            # A collision with an unregistered project is not an error in a registered one.
            has_conflict = slug != preferred and owners[preferred] not in self._unregistered.by_key
            slugs.append((root, slug, preferred if has_conflict else None))
        return slugs

    def find_unused_slug(self, preferred: str, key: Path, current_slugs: Iterable[str]) -> str:
        """Returns a variant of `preferred` that no project other than `key` has or had."""
        taken = {*current_slugs, *(project.slug for project in self._unregistered.by_key.values())}
        while True:
            slug = make_unique_name(preferred, taken)
            if self._trust_store.get_slug_owner(slug) in (None, key):
                return slug
            taken.add(slug)

    def _is_in_use(self, root: Path, slug: str) -> bool:
        """Whether renaming `slug` would remove the unfinished tasks of `root` from the graph."""
        return self._trust_store.get_slug_owner(slug) == root and self._is_project_busy(slug)

    def _avoid_foreign_slug(
        self,
        root: Path,
        preferred: str,
        previous: str | None,
        snapshots: Mapping[Path, ProjectSnapshot],
    ) -> str:
        """`root` inherits another directory's history only if that directory moved to `root`."""
        owner = self._trust_store.get_slug_owner(preferred)
        if owner in (None, root) or owner in snapshots or root in self._unregistered.by_key:
            return preferred
        if previous and re.fullmatch(rf"{re.escape(preferred)}-\d+", previous):
            return previous
        if not os.path.lexists(owner) or resolve_symlinks(owner) == root:
            return preferred
        names = (f"{preferred}-{number}" for number in count(2))
        return next(name for name in names if not self._trust_store.get_slug_owner(name))
