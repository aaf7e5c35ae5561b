"""Selects the engine and the command runner for an agent: local ones, or those of its `host`."""

import os
from dataclasses import dataclass

from agentui.engines.base import Engine
from agentui.engines.process.executable import build_agent_environment
from agentui.engines.registry import EngineRegistry
from agentui.hosts.registry import HostRegistry
from agentui.project.model import Agent, Project
from agentui.system.commands import CommandRunner, LocalCommandRunner
lazy from agentui.hosts.remote_engine import RemoteEngine


@dataclass(frozen=True)
class ExecutionTarget:
    engine: Engine
    command_runner: CommandRunner  # for `setup` and `check`


class EngineResolver:
    def __init__(self, engines: EngineRegistry, hosts: HostRegistry) -> None:
        self._engines, self._hosts = engines, hosts

    def resolve_target(self, project: Project, agent: Agent, engine_name: str) -> ExecutionTarget:
        if agent.host:
            remote_engine = RemoteEngine(self._hosts, engine_name, agent.host, project.slug)
            return ExecutionTarget(remote_engine, remote_engine)
        command_runner = LocalCommandRunner(build_agent_environment(os.environ, agent.billing))
        return ExecutionTarget(self._engines.get_engine(engine_name), command_runner)


def find_unsupported_setting(engine: Engine, agent: Agent) -> str | None:
    """Return an error message if `engine` cannot enforce the `permission` or `tools` of `agent`."""
    capabilities = engine.capabilities
    if agent.permission not in capabilities.permissions:
        return (
            f"{engine.name} cannot enforce {agent.id}'s permission, {agent.permission}. "
            f"Give it another engine, or one of: {', '.join(capabilities.permissions)}."
        )
    if capabilities.can_enforce_tools(agent.tools):
        return None
    if capabilities.withholds:
        return (
            f"{engine.name} cannot keep {agent.id} from reading. "
            "Give it another engine, or add Read to its `tools`."
        )
    return (
        f"{engine.name} cannot enforce {agent.id}'s list of tools. "
        "Give it another engine, or remove `tools`."
    )
