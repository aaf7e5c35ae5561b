"""Edits of project.yaml and registry.yaml, as mutations of their parsed data."""

from typing import Any

from agentui.project.config.schema import AgentConfig
from agentui.project.formats.yaml_tree import normalize_key
from agentui.protocol.errors import Conflict, NotFound

Data = dict[str, Any]


def add_agent(data: Data, keys: Data) -> None:
    if existing := _find_agent(data, keys["id"]):
        raise Conflict(f"There is already an agent {existing['id']}. Choose another id.")
    data["agents"].append({normalize_key(key): value for key, value in keys.items() if value})


def update_agent(data: Data, agent_id: str, keys: Data) -> None:
    """Set the agent's `keys`. An empty value removes a key; an equivalent value is left as is."""
    agent = _get_agent(data, agent_id)
    for key, value in keys.items():
        if not value:
            agent.pop(normalize_key(key), None)
        elif not _is_equivalent_value(key, agent, value):
            agent[normalize_key(key)] = value


def remove_agent(data: Data, agent_id: str) -> None:
    data["agents"].remove(_get_agent(data, agent_id))
    if not data["agents"]:
        raise Conflict(f"{agent_id} is the only agent, and a project needs one. Add another first.")
    for agent in data["agents"]:
        parents = AgentConfig.model_validate(agent).parents
        remaining_parents = [
            parent for parent in parents if parent.casefold() != agent_id.casefold()
        ]
        if len(remaining_parents) < len(parents):
            agent["parents"] = remaining_parents


def add_allow_pattern(data: Data, agent_id: str, pattern: str) -> None:
    agent = _get_agent(data, agent_id)
    patterns = AgentConfig.model_validate(agent).allow
    if pattern not in patterns:
        agent["allow"] = [*patterns, pattern]


def add_project(data: Data, root: str) -> None:
    projects = data.get("projects") or []
    data["projects"] = [*([projects] if isinstance(projects, str) else projects), root]


def _is_equivalent_value(key: str, agent: Data, value: Any) -> bool:
    current_value = getattr(AgentConfig.model_validate(agent), key, None)
    if key == "parents":
        return [name.casefold() for name in current_value or ()] == [
            name.casefold() for name in value
        ]
    return bool(current_value == value)


def _find_agent(data: Data, agent_id: str) -> Data | None:
    return next(
        (agent for agent in data["agents"] if agent["id"].casefold() == agent_id.casefold()), None
    )


def _get_agent(data: Data, agent_id: str) -> Data:
    if agent := _find_agent(data, agent_id):
        return agent
    raise NotFound(f"project.yaml no longer has an agent {agent_id}.")
