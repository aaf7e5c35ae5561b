"""The built-in checks that `agentui test` runs on every team."""

from collections.abc import Iterator

from agentui.engines.registry import EngineRegistry
from agentui.project.config.loader import PROJECT_FILE, read_project_file
from agentui.project.config.tool_lists import normalize_tool_name
from agentui.project.model import Project
from agentui.protocol.secrets import find_secret, find_secrets_by_line


def run_built_in_checks(project: Project, engines: EngineRegistry) -> dict[str, list[str]]:
    """Return each check's failure messages, by the check's name."""
    return {
        "Every key, skill, rule and workflow can be used": list(project.warnings),
        "Work can reach every agent": _check_reachability(project),
        "Every worker has a role for its parents to choose by": [
            f"{agent.id} has no `role`."
            for agent in project.agents
            if agent.parents and not agent.role
        ],
        "Every listed tool exists": [
            f"{agent.id} lists {tool!r}, which no engine has."
            for agent in project.agents
            for tool in agent.tools or ()
            if not normalize_tool_name(tool)
        ],
        "Each engine can enforce its agents' limits": list(_check_enforceability(project, engines)),
        "No secret is in what agents are told": list(_check_secrets(project)),
    }


def _check_reachability(project: Project) -> list[str]:
    """Report agents that no root reaches. If all have parents, the first agent is the root."""
    pending = [agent for agent in project.agents if not agent.parents] or [project.agents[0]]
    reached_ids = set()
    while pending:
        if (agent := pending.pop()).id not in reached_ids:
            reached_ids.add(agent.id)
            pending += project.list_children(agent)
    unreachable_ids = (agent.id for agent in project.agents if agent.id not in reached_ids)
    return [f"No chain of `parents` leads from a root to {name}." for name in unreachable_ids]


def _check_enforceability(project: Project, engines: EngineRegistry) -> Iterator[str]:
    for agent in project.agents:
        for name in (agent.engine, *agent.fallback):
            capabilities = engines.get_engine(name).capabilities
            if agent.permission not in capabilities.permissions:
                yield f"{name} cannot restrict {agent.id} to `permission: {agent.permission}`."
            if not capabilities.can_enforce_tools(agent.tools):
                qualifier = " that lacks Read" if capabilities.withholds else ""
                yield f"{name} cannot restrict {agent.id} to a `tools` list{qualifier}."


def _check_secrets(project: Project) -> Iterator[str]:
    for line, kind in find_secrets_by_line(read_project_file(project.root)):
        yield f"{PROJECT_FILE}, line {line} holds {kind}."
    texts = {f"The rule {rule.name}": rule.text for rule in project.rules}
    for agent in project.agents:
        texts[f"The prompt of {agent.id}"] = agent.instructions
        texts |= {f"The skill {skill.name}": skill.body for skill in agent.skill_texts}
    yield from (
        f"{label} holds {secret}." for label, text in texts.items() if (secret := find_secret(text))
    )
