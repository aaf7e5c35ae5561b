"""Grants, which say what a project may run or access, and the comparison of two sets of them."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from agentui.project.model import Agent, Project
from agentui.project.trust.env_file import ENV_FILE
from agentui.project.trust.hooks import SYMLINK_PREFIX
from agentui.protocol.states import PERMISSIONS, Billing, Permission
from agentui.system.files import resolve_symlinks
from agentui.system.project_root import explain_unsafe_root


@dataclass(frozen=True, kw_only=True)
class Grant:
    """The fields of an `Agent` that the user approves.

    It is stored. A field has no default, so that a missing key is an error and cannot extend an
    approval. A new field needs a migration, or a default that allows nothing.
    """

    id: str
    engine: str
    permission: Permission
    allow: tuple[str, ...]
    tools: tuple[str, ...] | None
    billing: Billing
    fallback: tuple[str, ...]
    parents: tuple[str, ...]
    cwd: Path
    prompt_file: Path | None
    setup: str | None
    check: str | None
    host: str | None


@dataclass(frozen=True, kw_only=True)
class Grants:
    agents: dict[str, Grant] = field(default_factory=dict)  # by casefolded id
    hooks: dict[str, str] = field(default_factory=dict)  # each hook file's digest
    imports: tuple[Path, ...] = ()  # those outside the project

    def with_grant(self, grant: Grant) -> Grants:
        return replace(self, agents=self.agents | {grant.id.casefold(): grant})

    def with_allow_pattern(self, agent_id: str, pattern: str) -> Grants:
        grant = self.agents.get(agent_id.casefold())
        return self.with_grant(replace(grant, allow=(*grant.allow, pattern))) if grant else self


_GRANT_FIELD_NAMES = [grant_field.name for grant_field in fields(Grant)]


def get_agent_grant(agent: Agent) -> Grant:
    return Grant(**{name: getattr(agent, name) for name in _GRANT_FIELD_NAMES})


def create_default_grant(agent_id: str, root: Path) -> Grant:
    """The grant of an agent whose configuration sets nothing."""
    return Grant(
        id=agent_id,
        engine="claude",
        permission="edit",
        allow=(),
        tools=None,
        billing="subscription",
        fallback=(),
        parents=(),
        cwd=root,
        prompt_file=None,
        setup=None,
        check=None,
        host=None,
    )


def get_project_grants(project: Project, hooks: Mapping[str, str]) -> Grants:
    agents = {agent.id.casefold(): get_agent_grant(agent) for agent in project.agents}
    external_imports = tuple(
        directory for directory in project.imports if not directory.is_relative_to(project.root)
    )
    return Grants(agents=agents, hooks=dict(hooks), imports=external_imports)


def rebase_grants(grants: Grants, old_root: Path, new_root: Path) -> Grants:
    """Move each path under `old_root` to the same relative path under `new_root`."""

    def rebase_path(path: Path) -> Path:
        return new_root / path.relative_to(old_root) if path.is_relative_to(old_root) else path

    agents = {
        key: replace(
            grant,
            cwd=rebase_path(grant.cwd),
            prompt_file=grant.prompt_file and rebase_path(grant.prompt_file),
        )
        for key, grant in grants.agents.items()
    }
    return replace(grants, agents=agents)


def list_non_default_grants(root: Path, requested: Grants) -> list[str]:
    """Describe the `requested` grants that exceed the defaults, to show before first use."""
    return list_escalations(root, restrict_to_defaults(root, requested), requested)


def restrict_to_defaults(root: Path, requested: Grants) -> Grants:
    defaults = {
        key: replace(create_default_grant(grant.id, root), parents=grant.parents)
        for key, grant in requested.agents.items()
    }
    return restrict_to_approved(root, Grants(agents=defaults), requested)


def restrict_to_approved(root: Path, approved: Grants, requested: Grants) -> Grants:
    """Return the part of `requested` that does not exceed `approved`."""
    approved_ids = approved.agents.keys() & requested.agents.keys()
    return Grants(
        agents={
            key: _restrict_grant(root, approved.agents[key], grant, approved_ids)
            for key, grant in requested.agents.items()
            if key in approved_ids
        },
        hooks={file: digest for file, digest in approved.hooks.items() if file in requested.hooks},
        imports=_intersect(requested.imports, approved.imports),
    )


def _restrict_grant(root: Path, approved: Grant, requested: Grant, approved_ids: set[str]) -> Grant:
    parents = {parent.casefold() for parent in approved.parents} & approved_ids
    tools = approved.tools if requested.tools is None else requested.tools
    if tools is not None and approved.tools is not None:
        tools = _intersect(tools, approved.tools)
    return Grant(
        id=requested.id,
        engine=approved.engine,
        permission=min(approved.permission, requested.permission, key=PERMISSIONS.index),
        allow=_intersect(requested.allow, approved.allow),
        tools=tools,
        billing=approved.billing if requested.billing == "api" else requested.billing,
        fallback=_intersect(requested.fallback, approved.fallback),
        parents=tuple(parent for parent in requested.parents if parent.casefold() in parents),
        cwd=_restrict_path(root, approved.cwd, requested.cwd) or root,
        prompt_file=_restrict_path(root, approved.prompt_file, requested.prompt_file),
        setup=approved.setup if requested.setup else None,
        check=approved.check,  # even if removed, or an agent could skip its own check
        host=approved.host,
    )


def _intersect[T](values: tuple[T, ...], others: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(value for value in values if value in others)


def _restrict_path(root: Path, approved: Path | None, requested: Path | None) -> Path | None:
    if requested is None or requested == approved or requested.is_relative_to(root):
        return requested
    # The approved path may itself have become a symlink that points outside `root`.
    if not (approved and resolve_symlinks(approved) == approved and os.path.lexists(approved)):
        return None
    return None if explain_unsafe_root(approved) else approved


def list_escalations(root: Path, effective: Grants, requested: Grants) -> list[str]:
    """Describe what `requested` has and `effective` lacks. Equal lists mean equal requests.

    Denied changes are stored as these strings, so rewording one asks for approval again.
    """
    changes = []
    for key, grant in requested.agents.items():
        baseline = effective.agents.get(key)
        if baseline is None:
            tools = "" if grant.tools is None else f", tools {_quote(grant.tools)}"
            changes.append(
                f"{grant.id}: a new agent on {grant.engine}, permission {grant.permission}{tools}"
            )
            defaults = create_default_grant(grant.id, root)
            defaults = replace(defaults, engine=grant.engine, permission=grant.permission)
            baseline = _restrict_grant(root, defaults, grant, set())
        changes += (
            f"{grant.id}: {change}" for change in _describe_agent_escalations(baseline, grant)
        )
    for directory in requested.imports:
        if directory not in effective.imports:
            changes.append(f"imports reads {_quote(str(directory))}, which is outside the project")
    for file, digest in requested.hooks.items():
        if effective.hooks.get(file) == digest:
            continue
        if file == ENV_FILE:
            changes.append(f"{_quote(file)} says where API agents send keys. It sets {digest}")
        elif digest.startswith(SYMLINK_PREFIX):
            target = _quote(digest.removeprefix(SYMLINK_PREFIX))
            changes.append(f"{_quote(file)} links to {target}, which a CLI would give its model")
        else:
            changes.append(
                f"{_quote(file)} is {'changed' if file in effective.hooks else 'new'}, and can make"
                f" a CLI run hooks or MCP servers (SHA-256 {digest[:32]})"
            )
    return changes


def _describe_agent_escalations(effective: Grant, requested: Grant) -> Iterator[str]:
    for key, name in (("model", "engine"), ("permission", "permission"), ("billing", "billing")):
        if getattr(effective, name) != getattr(requested, name):
            yield f"{key} {getattr(effective, name)} → {getattr(requested, name)}"
    if effective.host != requested.host:
        yield f"host {effective.host or 'this machine'} → {requested.host or 'this machine'}"
    if requested.tools is None and effective.tools is not None:
        yield "tools are no longer limited"
    for key, description in (
        ("allow", "needs no approval for"),
        ("tools", "gains the tool"),
        ("fallback", "may fall back on"),
        ("parents", "takes tasks from"),
    ):
        for value in getattr(requested, key) or ():
            if value not in getattr(effective, key):
                yield f"{description} {_quote(value)}"
    for key in ("setup", "check"):
        if (command := getattr(requested, key)) != getattr(effective, key):
            yield f"{key} runs {_quote(command)}" if command else f"{key} is taken out"
    for key, name in (("cwd", "cwd"), ("system_prompt_file", "prompt_file")):
        if getattr(effective, name) != getattr(requested, name):
            yield f"{key} {_quote(str(getattr(requested, name)))} is outside the project"


def _quote(value: str | tuple[str, ...]) -> str:
    """Quote `value`, escaping line breaks and invisible characters so that they hide nothing."""
    return json.dumps(value, ensure_ascii=not "".join(value).isprintable())


def apply_grants(project: Project, effective: Grants) -> Project:
    """Return `project` with only the agents, values and imports that `effective` allows."""
    agents = (
        replace(agent, **vars(grant))
        for agent in project.agents
        if (grant := effective.agents.get(agent.id.casefold()))
    )
    imports = (
        directory
        for directory in project.imports
        if directory.is_relative_to(project.root) or directory in effective.imports
    )
    return replace(project, agents=tuple(agents), imports=tuple(imports))
