"""Adds, updates and removes the agents in project.yaml."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.active_tasks import ActiveTasks
from agentui.engines.registry import EngineRegistry
from agentui.project.config import edits
from agentui.project.config.loader import parse_project
from agentui.project.formats.yaml_edit import format_inline
from agentui.project.formats.yaml_tree import FileError, normalize_key
from agentui.project.model import Agent, Project
from agentui.project.scaffolding.files import AgentScaffold
from agentui.project.scaffolding.roles import get_role
from agentui.project.scaffolding.stack_detection import detect_stack
from agentui.project.trust.grants import Grants
from agentui.protocol.errors import Conflict, Invalid, NotFound
from agentui.protocol.states import UNFINISHED

# An agent's keys as in project.yaml, and `engine_model` for that of its engine.
AgentFieldValues = Mapping[str, str | list[str] | None]

_GRANT_FIELD_BY_KEY = {"model": "engine", "permission": "permission", "parents": "parents"}


def plan_agent(
    engines: EngineRegistry, project: Project, fields: AgentFieldValues
) -> AgentScaffold:
    """Checks a new agent, and writes nothing."""
    name = str(fields["id"]).strip()
    if existing := project.find_agent(name):
        raise Conflict(f"There is already an agent {existing.id}. Choose another id.")
    config = _to_config_values(project, fields, "claude")
    standalone_config = {key: value for key, value in config.items() if value and key != "parents"}
    try:
        [agent] = parse_project(
            project.root, format_inline({"agents": [standalone_config]}), engines.names
        ).agents
    except FileError as error:
        raise Invalid(error.cause) from None
    parents = tuple(config.get("parents", ()))
    role_instructions = get_role(str(fields["preset"])).instructions if fields.get("preset") else ""
    return AgentScaffold(
        project=project.name,
        id=name,
        directory=name,
        role=agent.role,
        parents=parents,
        role_instructions=role_instructions,
    )


async def add_agent(
    catalog: ProjectCatalog,
    engines: EngineRegistry,
    project: Project,
    fields: AgentFieldValues,
    texts: Mapping[str, str],
) -> Agent:
    scaffold = plan_agent(engines, project, fields)
    config = _to_config_values(project, fields, "claude") | {
        "system_prompt_file": scaffold.prompt_file
    }
    await catalog.edit_project(
        project.slug,
        lambda data: edits.add_agent(data, config),
        lambda approved, requested: approved.with_grant(requested.agents[scaffold.id.casefold()]),
        await asyncio.to_thread(scaffold.list_missing_files, project.root, texts),
    )
    return catalog.get_project(project.slug).get_agent(scaffold.id)


async def update_agent(
    catalog: ProjectCatalog, project: Project, agent: Agent, fields: AgentFieldValues
) -> Agent:
    config, name = _to_config_values(project, fields, agent.engine), agent.id.casefold()

    def approve(approved: Grants, requested: Grants) -> Grants:
        """Approves only the keys in `fields`: others may have an edit awaiting approval."""
        if name not in approved.agents:
            return approved
        updated = {
            field: getattr(requested.agents[name], field)
            for key, field in _GRANT_FIELD_BY_KEY.items()
            if key in fields
        }
        return approved.with_grant(replace(approved.agents[name], **updated))

    await catalog.edit_project(
        project.slug, lambda data: edits.update_agent(data, agent.id, config), approve
    )
    return catalog.get_project(project.slug).get_agent(agent.id)


async def remove_agent(
    catalog: ProjectCatalog, active_tasks: ActiveTasks, project: Project, agent: Agent
) -> None:
    for task in active_tasks.tasks.values():
        if (task.project, task.agent) == (project.slug, agent.id) and task.state in UNFINISHED:
            raise Conflict(f"{agent.id} has unfinished tasks. Stop or withdraw them first.")
    await catalog.edit_project(
        project.slug, lambda data: edits.remove_agent(data, agent.id), lambda approved, _: approved
    )


def _to_config_values(project: Project, fields: AgentFieldValues, engine: str) -> edits.Data:
    engine = normalize_key(str(fields.get("model", engine) or "claude"))
    config: edits.Data = {}
    for key, value in fields.items():
        if key == "preset":
            continue
        if isinstance(value, list):
            try:
                config[key] = list(dict.fromkeys(project.get_agent(name).id for name in value))
            except NotFound as error:
                raise Invalid(str(error)) from None
        else:
            name = f"{engine}_model" if key == "engine_model" else key
            config[name] = " ".join((value or "").split())
    if preset := fields.get("preset"):
        role = get_role(str(preset))
        config["role"] = config.get("role") or role.description
        config["permission"] = config.get("permission") or role.permission
        config["allow"] = role.build_allow_patterns(detect_stack(project.root))
    return config
