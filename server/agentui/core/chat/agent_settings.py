"""The model, effort and plan mode that the user sets in an agent's chat, outside project.yaml."""

from dataclasses import dataclass, replace
from typing import TypedDict

from agentui.core.state.agent_states import AgentStates
from agentui.core.tasks.prewarm import ProcessPrewarmer
from agentui.engines.registry import EngineRegistry
from agentui.project.model import Agent, Project
from agentui.protocol.errors import Invalid
from agentui.protocol.events import ProjectChanged
from agentui.protocol.records import Overrides
from agentui.store.store import Store


class OverrideUpdate(TypedDict, total=False):
    """An absent key is left unchanged, and None clears it."""

    model: str | None
    effort: str | None
    plan: bool | None


@dataclass(frozen=True)
class AgentOverrideService:
    store: Store
    engines: EngineRegistry
    agent_states: AgentStates
    prewarmer: ProcessPrewarmer

    async def update_overrides(
        self, project: Project, agent: Agent, update: OverrideUpdate
    ) -> None:
        await self._validate_update(agent, update)
        previous = self.agent_states.get_state(project.slug, agent.id).overrides
        if previous.engine != agent.engine:
            previous = Overrides(engine=agent.engine, plan=previous.plan)
        overrides = replace(
            previous,
            model=update.get("model", previous.model) or None,
            effort=update.get("effort", previous.effort) or None,
            plan=bool(update.get("plan", previous.plan)),
        )
        self.agent_states.set_overrides(project.slug, agent.id, overrides)
        self.store.append_event(ProjectChanged(project=project.slug))
        self.prewarmer.prewarm_agent(project, agent)

    async def _validate_update(self, agent: Agent, update: OverrideUpdate) -> None:
        engine = self.engines.get_engine(agent.engine)
        if update.get("plan") and "plan" not in engine.capabilities.permissions:
            raise Invalid(f"{engine.name} cannot enforce the plan permission.")
        # An engine accepts more models than it lists, so only the name's syntax is checked.
        if (model := update.get("model")) and not _is_valid_name(model):
            raise Invalid(f"{model[:80]!r} is not the name of a model.")
        if effort := update.get("effort"):
            if not engine.capabilities.effort:
                raise Invalid(f"{engine.name} has no effort setting.")
            models = (await self.engines.discover(engine.name)).models
            levels = list(dict.fromkeys(level for info in models for level in info.efforts))
            if not _is_valid_name(effort) or (levels and effort not in levels):
                raise Invalid(f"{effort[:80]!r} is not an effort level. Try: {', '.join(levels)}.")


def _is_valid_name(text: str) -> bool:
    return len(text) <= 200 and text.isprintable() and " " not in text and text[0] != "-"
