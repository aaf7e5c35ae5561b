"""Turns an import's scan result into an edit of project.yaml and a report."""

import hashlib
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentui.project.config import agent_metadata
from agentui.project.config.agent_file import AgentFile, read_agent_file
from agentui.project.config.loader import PROJECT_FILE, parse_project, read_project_file
from agentui.project.formats.yaml_edit import edit_yaml
from agentui.project.formats.yaml_tree import FileError
from agentui.project.importers.scanner import ScannedFile, ScanResult, SkippedFile, scan_import
from agentui.project.instructions import workflows
from agentui.project.model import Agent, Project
from agentui.project.scaffolding.roles import get_role
from agentui.project.scaffolding.teams import get_default_engine, render_project_yaml
from agentui.project.snapshot import RequestedProject, load_requested_project
from agentui.protocol.errors import Conflict, Invalid
from agentui.protocol.ids import make_unique_name
from agentui.system.files import confine_path, create_files, resolve_symlinks, write_atomic


@dataclass(frozen=True, kw_only=True)
class ImportedAgent:
    id: str
    file: str
    role: str
    engine: str
    permission: str
    tools: list[str] | None  # None means all tools
    notes: list[str]


@dataclass(frozen=True)
class ImportedItem:
    name: str
    file: str


@dataclass(frozen=True)
class OmittedFile:
    file: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """Paths inside the project are relative to it."""

    root: str
    new: bool  # whether the import creates the project
    orchestrator: str
    agents: list[ImportedAgent]
    skills: list[ImportedItem]
    workflows: list[ImportedItem]
    rules: list[ImportedItem]
    skipped: list[OmittedFile]
    warnings: list[str]
    digest: str  # of the grants and directories that the import would approve


@dataclass(frozen=True)
class ImportPlan:
    report: ImportReport
    result: RequestedProject
    tool_directories: list[Path]
    before: str | None  # the text of project.yaml, or None if there is none
    after: str

    def write(self) -> None:
        root = self.result.project.root
        file = confine_path(root, PROJECT_FILE)
        if self.before is None:
            with create_files({file: self.after.encode()}):
                return
        if read_project_file(root) != self.before:
            raise Conflict(f"{file} was saved by someone else just now. Try again.")
        if self.after != self.before:
            write_atomic(file, self.after.encode())


def plan_import(
    path: Path,
    root: Path,
    engines: Collection[str],
    can_enforce_tools: Callable[[Agent], bool],
    *,
    engine: str | None = None,
    slug: str | None = None,
) -> ImportPlan:
    """Plan the import of `path` into `root` without writing any file.

    `engine` overrides each file's `provider`. `can_enforce_tools` returns whether an agent's
    engine can enforce its `tools` list.
    """
    if engine and engine not in engines:
        raise Invalid(f"There is no engine {engine[:80]!r}. They are: {', '.join(engines)}.")
    scan = scan_import(path, root)
    old_text = read_project_file(root) if os.path.lexists(root / PROJECT_FILE) else None
    project = None if old_text is None else parse_project(root, old_text, engines)
    if not scan.agents and path.name not in ("rules", *workflows.DIRECTORIES):
        _add_skills_as_agents(scan)
    if not (scan.agents or scan.tool_directories):
        raise Invalid(_describe_empty_scan(path, scan))
    ids = _assign_agent_ids(scan, project)
    root_agent = project.root_agent if project else None
    metadata_by_id = {name: scan.agents[file].metadata for file, name in ids.items()}
    leads = (
        [root_agent.id]
        if root_agent
        else [name for name, metadata in metadata_by_id.items() if metadata.lead]
    )
    lead = (
        leads[0]
        if leads
        else make_unique_name("BOSS", {name.casefold() for name in metadata_by_id})
    )
    parents = agent_metadata.resolve_parents(metadata_by_id, lead)
    default_engine = engine or (root_agent.engine if root_agent else get_default_engine())
    entries = []
    for file, name in ids.items():
        entry: dict[str, Any] = {"id": name, "source": _format_path(root, file)}
        entry |= {"parents": parents[name]} if parents[name] else {}
        if engine or ("model" not in scan.agents[file].keys and default_engine != "claude"):
            entry["model"] = default_engine
        entries.append(entry)
    new_directories = [
        directory
        for directory in scan.tool_directories
        if not project or directory not in project.imports
    ]
    imports = [_format_path(root, directory) for directory in new_directories]
    if old_text is None:
        entries.sort(key=lambda entry: entry["id"] != lead)
        new_lead_entries = [] if leads else [_build_orchestrator_config(lead, default_engine)]
        new_text = render_project_yaml(root, [*new_lead_entries, *entries], slug, imports)
    else:
        new_text = edit_yaml(
            root / PROJECT_FILE, old_text, lambda data: _append_entries(data, entries, imports)
        )
    try:
        result = load_requested_project(root, new_text, engines)
    except FileError as error:
        raise Invalid(error.cause) from None  # its line number refers to unsaved text
    report = _build_report(scan, ids, result, lead, can_enforce_tools, new=old_text is None)
    return ImportPlan(report, result, scan.tool_directories, old_text, new_text)


def _add_skills_as_agents(scan: ScanResult) -> None:
    """Add an agent for each skill, since skills alone would give a team with no workers."""
    for skill in scan.skills:
        try:
            agent = read_agent_file(skill.file)
        except FileError as error:
            scan.skipped.append(SkippedFile(skill.file, f"A skill, but no worker: {error.cause}"))
        else:
            scan.agents[skill.file] = replace(agent, name=skill.name)


def _describe_empty_scan(path: Path, scan: ScanResult) -> str:
    lines = [f"{skipped_file.file}: {skipped_file.reason}" for skipped_file in scan.skipped[:20]]
    if len(scan.skipped) > len(lines):
        lines.append(f"… and {len(scan.skipped) - len(lines)} more.")
    return "\n  ".join([f"{path} holds no agent, skill, workflow or rule to import.", *lines])


def _assign_agent_ids(scan: ScanResult, project: Project | None) -> dict[Path, str]:
    """Return an id for each file that joins the team. Add the other files to `scan.skipped`."""
    agents_by_file = {agent.prompt_file: agent for agent in project.agents} if project else {}
    used_ids = {agent.id.casefold() for agent in project.agents} if project else set()
    ids: dict[Path, str] = {}
    files_by_content: dict[tuple[str, ...], Path] = {}
    for file, agent in scan.agents.items():
        name = _derive_agent_id(agent)
        first_file = files_by_content.setdefault(
            (name, agent.description, agent.body, repr(agent.keys)), file
        )
        if existing_agent := agents_by_file.get(resolve_symlinks(file)):
            reason = f"It is in the team already, as {existing_agent.id}."
        elif project and (conflicting_agent := project.find_agent(name)):
            reason = (
                f"The team has an agent {conflicting_agent.id} already. Change `name` in the file."
            )
        elif first_file != file:
            reason = f"It is a copy of {first_file}."
        else:
            ids[file] = make_unique_name(name, used_ids)
            used_ids.add(ids[file].casefold())
            continue
        scan.skipped.append(SkippedFile(file, reason))
    return ids


def _derive_agent_id(agent: AgentFile) -> str:
    return agent.metadata.id or "-".join(re.findall(r"\w+", agent.name))[:60] or "agent"


def _build_orchestrator_config(name: str, engine: str) -> dict[str, Any]:
    role = get_role("orchestrator")
    keys = {"role": role.description, "model": engine, "permission": role.permission}
    return {"id": name, **keys, "instructions": role.instructions}


def _append_entries(
    data: dict[str, Any], entries: list[dict[str, Any]], imports: list[str]
) -> None:
    data["agents"] += entries
    if imports:
        existing_imports = data.get("imports") or []
        data["imports"] = [
            *([existing_imports] if isinstance(existing_imports, str) else existing_imports),
            *imports,
        ]


def _format_path(root: Path, path: Path) -> str:
    if path.is_relative_to(root):
        relative = str(path.relative_to(root))
        return f"./{relative}" if relative.startswith(("~", " ")) else relative
    return os.fsencode(path).decode(errors="replace")


def _build_report(
    scan: ScanResult,
    ids: dict[Path, str],
    result: RequestedProject,
    lead: str,
    can_enforce_tools: Callable[[Agent], bool],
    new: bool,
) -> ImportReport:
    root, project = result.project.root, result.restrict_to(result.grants)

    def report_agent(file: Path, agent: Agent) -> ImportedAgent:
        notes = list(scan.agents[file].notes)
        if agent.id != _derive_agent_id(scan.agents[file]):
            notes.append(f"Another file has the name {scan.agents[file].name!r}.")
        if not can_enforce_tools(agent):
            notes.append(
                f"{agent.engine} cannot restrict it to these tools, so it will not start there."
                " Give it another `model` in project.yaml."
            )
        return ImportedAgent(
            id=agent.id,
            file=_format_path(root, file),
            role=agent.role,
            engine=agent.engine,
            permission=agent.permission,
            tools=None if agent.tools is None else list(agent.tools),
            notes=notes,
        )

    def report_items(items: list[ScannedFile]) -> list[ImportedItem]:
        return [ImportedItem(item.name, _format_path(root, item.file)) for item in items]

    grants = [result.grants.agents[name.casefold()] for name in ids.values()]
    return ImportReport(
        root=str(root),
        new=new,
        orchestrator=lead,
        agents=[report_agent(file, project.get_agent(name)) for file, name in ids.items()],
        skills=report_items(scan.skills),
        workflows=report_items(scan.workflows),
        rules=report_items(scan.rules),
        skipped=[
            OmittedFile(
                _format_path(root, skipped_file.file), skipped_file.reason.replace(f"{root}/", "")
            )
            for skipped_file in scan.skipped
        ],
        warnings=list(project.warnings),
        digest=hashlib.sha256(repr((grants, scan.tool_directories)).encode()).hexdigest(),
    )
