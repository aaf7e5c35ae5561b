"""Agents as every interface shows them: their effective settings and their status."""

from dataclasses import dataclass

from agentui.core.state.agent_states import AgentStates
from agentui.core.state.effective_settings import EffectiveSettings
from agentui.engines.registry import EngineRegistry
from agentui.project.model import Agent, Project
from agentui.protocol.responses import AgentView, ConfiguredSettings


@dataclass(frozen=True)
class AgentQueries:
    engines: EngineRegistry
    agent_states: AgentStates
    settings: EffectiveSettings

    def build_agent_view(self, project: Project, agent: Agent) -> AgentView:
        state = self.agent_states.get_state(project.slug, agent.id)
        effective = self.settings.resolve_agent(project.slug, agent)
        is_known_engine = agent.engine in self.engines.names
        return AgentView(
            id=agent.id,
            role=agent.role,
            parents=list(agent.parents),
            engine=agent.engine,
            model=effective.models.get(agent.engine),
            effort=effective.effort,
            permission=effective.permission,
            fallback=list(agent.fallback),
            host=agent.host,
            scripted=is_known_engine
            and self.engines.get_engine(agent.engine).capabilities.scripted,
            configured=ConfiguredSettings(
                model=agent.models.get(agent.engine),
                effort=agent.effort,
                permission=agent.permission,
            ),
            status=state.status,
            activity=state.activity,
            ran_on=state.ran_on,
            context=state.context,
            conversation=state.conversation,
        )
