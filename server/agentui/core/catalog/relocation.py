"""Matches approval records to directories after a project is moved, copied or replaced.

A record moves only on proof of identity. A record that may be the project's can only restrict it.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agentui.core.catalog.trust_store import TrustRecord, TrustStore
from agentui.core.catalog.unregistered import UnregisteredProjects
from agentui.project.snapshot import RequestedProject
from agentui.project.trust.grants import (
    Grants,
    list_escalations,
    list_non_default_grants,
    rebase_grants,
    restrict_to_approved,
    restrict_to_defaults,
)
from agentui.project.trust.identity import Identity, read_identity
from agentui.protocol.codec import encode
from agentui.store.store import Store
from agentui.system.files import resolve_symlinks
from agentui.system.project_root import has_project

# The record of a path whose project has moved. No directory matches it, so the next project at
# that path is a replacement, which an earlier listing of the path does not approve.
_TOMBSTONE = TrustRecord(
    "", Grants(), (), identity=Identity(team=None, project_id="moved", fingerprints=())
)


@dataclass(frozen=True, kw_only=True)
class Target:
    """The current state of a project directory."""

    key: Path  # of its record: `root`, or its `UnregisteredProject.key`
    root: Path
    slug: str  # the one that its files ask for
    identity: Identity
    requested: Grants


def create_target(
    key: Path, requested_project: RequestedProject, team: str | None = None
) -> Target:
    root, slug = requested_project.project.root, requested_project.project.slug
    identity = read_identity(root, team)
    return Target(
        key=key, root=root, slug=slug, identity=identity, requested=requested_project.grants
    )


@dataclass(frozen=True, kw_only=True)
class Relocation:
    """Tells the schedules that the project `slug` moved, or was replaced if `new_root` is None."""

    slug: str
    old_root: Path
    new_root: Path | None


@dataclass(frozen=True)
class _Source:
    """A stored record and its key."""

    key: Path
    record: TrustRecord
    is_displaced: bool  # another directory has `key` now

    @property
    def team(self) -> str | None:
        """The inverse of `UnregisteredProject.key`."""
        return self.key.name if self.key.parent.name == ".agentui" else None

    @property
    def root(self) -> Path:
        return self.key.parents[1] if self.team else self.key

    def is_identified_by(self, identity: Identity) -> bool:
        return bool(self.record.identity and self.record.identity.matches(identity))

    def is_missing(self) -> bool:
        """Whether its project has left `root`."""
        if self.is_displaced or resolve_symlinks(self.root) != self.root:
            return True
        if identity := self.record.identity:
            return not identity.matches(read_identity(self.root, identity.team))
        return not has_project(self.root)


class Relocator:
    def __init__(
        self, store: Store, approvals: TrustStore, unregistered: UnregisteredProjects
    ) -> None:
        self._store, self._approvals, self._visits = store, approvals, unregistered
        self._displaced = store.get_setting("displaced-records", list[_Source]) or []
        self._relocations = store.get_setting("relocations", list[Relocation]) or []

    def match_records(self, targets: Collection[Target], listed: Collection[Path]) -> None:
        """Give each target the record that it is entitled to, before its request is reviewed."""
        unmatched = [target for target in targets if not self._owns_record(target, strict=True)]
        if not unmatched:
            return
        sources = self._list_sources()
        moves: list[tuple[_Source, Target]] = []
        for target in unmatched:
            source = self._find_origin(target, sources)
            if source and all(source is not claimed for claimed, _ in moves):
                moves.append((source, target))
        self._move_records(moves)
        for target in unmatched:
            if not self._owns_record(target):
                self._create_restricted_record(target, is_listed=target.key in listed)

    def list_changes(self, target: Target) -> list[str]:
        """What to show before first use: all beyond the defaults or beyond a related record."""
        changes = list_non_default_grants(target.root, target.requested)
        for source in self._find_related(target):
            changes += _list_unapproved(target, source)
        return list(dict.fromkeys(changes))

    def restrict_request(self, target: Target) -> Grants:
        """The part of `target.requested` that every related record approves."""
        return _intersect_grants(target, self._find_related(target))

    def pop_relocations(self) -> list[Relocation]:
        """They are stored until this call, since the catalog starts before the schedules."""
        relocations = self._relocations
        if relocations:
            self._save_relocations([])
        return relocations

    def _owns_record(self, target: Target, *, strict: bool = False) -> bool:
        """With `strict`, an equal project ID is not enough, since a copy has it too."""
        record = self._approvals.get_record(target.key)
        if not record:
            return False
        if not record.identity or record.identity == target.identity:
            return True  # format 1 identifies a project by its path alone
        if not (strict or record.identity.team or record.identity.project_id):
            return True  # so does a project in which the ID could not be written
        is_same = record.identity.is_same_directory if strict else record.identity.matches
        return is_same(target.identity)

    def _list_sources(self) -> list[_Source]:
        records = self._approvals.list_records().items()
        return [*(_Source(key, record, False) for key, record in records), *self._displaced]

    def _find_origin(self, target: Target, sources: list[_Source]) -> _Source | None:
        """The record of the project that has provably moved to `target`."""
        known = [(source, source.record.identity) for source in sources if source.record.identity]
        matches = [source for source, old in known if old.is_same_directory(target.identity)]
        matches = matches or [source for source, old in known if old.has_same_id(target.identity)]
        return matches[0] if len(matches) == 1 and matches[0].is_missing() else None

    def _find_related(self, target: Target) -> Iterator[_Source]:
        """The records that may be of this project, or of the one that it is a copy of."""
        for source in self._list_sources():
            if source.team != target.identity.team:
                continue
            if source.is_identified_by(target.identity) or _is_similar(source, target):
                yield source

    def _move_records(self, moves: list[tuple[_Source, Target]]) -> None:
        """All are vacated before any is written, since two projects may have swapped paths."""
        new_roots: dict[Path, Path] = {}
        relocations = []
        for source, target in moves:
            if source.is_displaced:
                self._save_displaced([other for other in self._displaced if other is not source])
            else:
                self._approvals.replace_record(source.key, _TOMBSTONE)
                new_roots[source.key], slug = target.root, source.record.slug
                relocations.append(
                    Relocation(slug=slug, old_root=source.root, new_root=target.root)
                )
        for source, target in moves:
            relocations += self._displace_record(target)
            record = replace(
                source.record,
                # The slug of a displaced record stayed with its path.
                slug="" if source.is_displaced else source.record.slug,
                approved=rebase_grants(source.record.approved, source.root, target.root),
                identity=target.identity,
            )
            self._approvals.replace_record(target.key, record)
        if moves:
            self._visits.move_visits(new_roots)
            self._save_relocations([*self._relocations, *relocations])

    def _displace_record(self, target: Target) -> list[Relocation]:
        """Keep the record at `target.key` for its own project, which may appear elsewhere."""
        record = self._approvals.get_record(target.key)
        if not record or record == _TOMBSTONE:
            return []
        self._save_displaced([*self._displaced, _Source(target.key, record, True)])
        return [Relocation(slug=record.slug, old_root=target.root, new_root=None)]

    def _create_restricted_record(self, target: Target, *, is_listed: bool) -> None:
        previous = self._approvals.get_record(target.key)
        if not (previous or is_listed):
            return  # the command or dialog that opens it shows `list_changes`
        related = [source for source in self._find_related(target) if source.key != target.key]
        if previous and previous.approved.agents.keys() & target.requested.agents.keys():
            related.append(_Source(target.key, previous, True))
        if not (previous or related):
            return  # listing it is the approval
        approved = _intersect_grants(target, related)
        if previous:
            approved = _limit_to_defaults(target.root, approved, keep_engines=bool(related))
            self._save_relocations([*self._relocations, *self._displace_record(target)])
        # A project that only resembles one that is still in place is asked, not denied.
        origins = [s for s in related if s.is_missing() or s.is_identified_by(target.identity)]
        record = TrustRecord(
            previous.slug if previous else "",
            _remove_foreign_commands(approved, target.requested),
            tuple(change for source in origins for change in source.record.denied),
            identity=None if target.identity.is_empty() else target.identity,
        )
        self._approvals.replace_record(target.key, record)

    def _save_displaced(self, sources: list[_Source]) -> None:
        self._displaced = sources
        self._store.set_setting("displaced-records", _to_json(sources))

    def _save_relocations(self, relocations: list[Relocation]) -> None:
        self._relocations = relocations
        self._store.set_setting("relocations", _to_json(relocations))


def _to_json(values: Collection[object]) -> list[object]:
    return [json.loads(encode(value)) for value in values]


def _intersect_grants(target: Target, sources: Iterable[_Source]) -> Grants:
    grants = target.requested
    for source in sources:
        approved = rebase_grants(source.record.approved, source.root, target.root)
        grants = restrict_to_approved(target.root, approved, grants)
    return grants


def _list_unapproved(target: Target, source: _Source) -> list[str]:
    return list_escalations(target.root, _intersect_grants(target, [source]), target.requested)


def _is_similar(source: _Source, target: Target) -> bool:
    """Whether `target` could be the project of `source`, although no identity says so."""
    record, requested = source.record, target.requested
    if record.approved.agents.keys().isdisjoint(requested.agents):
        return False
    has_same_slug = record.slug == target.slug
    has_all_agents = record.approved.agents.keys() <= requested.agents.keys()
    if not record.identity and (has_same_slug or (has_all_agents and source.is_missing())):
        return True  # format 1 stores neither an identity nor the pending changes
    if {*record.denied, *record.pending}.isdisjoint(_list_unapproved(target, source)):
        return False
    return has_same_slug or has_all_agents or source.is_missing()


def _limit_to_defaults(root: Path, grants: Grants, *, keep_engines: bool) -> Grants:
    """An agent is left out if it would otherwise run on another engine or host, or unchecked."""
    agents = {}
    for key, default in restrict_to_defaults(root, grants).agents.items():
        grant = grants.agents[key]
        if not (grant.host or grant.check) and (keep_engines or grant.engine == default.engine):
            agents[key] = replace(default, engine=grant.engine)
    return Grants(agents=agents)


def _remove_foreign_commands(approved: Grants, requested: Grants) -> Grants:
    """`restrict_to_approved` keeps `setup`, `check` and `host`, which may be another project's."""
    agents = {
        key: grant
        for key, grant in approved.agents.items()
        if all(
            getattr(grant, name) in (None, getattr(requested.agents[key], name))
            for name in ("setup", "check", "host")
        )
    }
    return replace(approved, agents=agents)
