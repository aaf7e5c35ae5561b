"""Starts an agent's process before a turn that is likely to come."""

from contextlib import suppress
from dataclasses import dataclass

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.circuit_breakers import CircuitBreakers
from agentui.core.state.conversations import ConversationService
from agentui.core.state.effective_settings import EffectiveSettings
from agentui.core.turns.engine_resolver import EngineResolver, find_unsupported_setting
from agentui.core.turns.prompts import build_launch_config
from agentui.project.model import Agent, Project
from agentui.protocol.errors import Refusal
from agentui.protocol.records import Task
from agentui.store import records
from agentui.store.store import Store
from agentui.system.background_jobs import BackgroundJobs


@dataclass(frozen=True, kw_only=True)
class ProcessPrewarmer:
    store: Store
    active_tasks: ActiveTasks
    conversations: ConversationService
    settings: EffectiveSettings
    circuit_breakers: CircuitBreakers
    engine_resolver: EngineResolver
    jobs: BackgroundJobs

    def prewarm_agent(self, project: Project, agent: Agent, task: Task | None = None) -> None:
        """`task` supplies the run's options. It is the task to come, or its parent."""
        agent = self.settings.resolve_agent(project.slug, agent, task)
        self.jobs.spawn_job(self._start_process(project, agent))

    async def _start_process(self, project: Project, agent: Agent) -> None:
        # Such an agent's conversation or directory is not known until its task starts.
        is_unknown = agent.conversation == "per_run" or agent.isolation == "worktree"
        engine_name = self.circuit_breakers.choose_engine(agent, [])
        if is_unknown or self._is_running(project, agent) or not isinstance(engine_name, str):
            return
        with suppress(Refusal):  # the turn itself will report the error
            conversation_id = self.conversations.get_default_id(project.slug, agent.id)
            await self.store.commit()
            conversation = records.get_conversation(self.store.database, conversation_id)
            engine = self.engine_resolver.resolve_target(project, agent, engine_name).engine
            if not (self._is_running(project, agent) or find_unsupported_setting(engine, agent)):
                engine.warm(build_launch_config(project, agent, engine_name, conversation))

    def _is_running(self, project: Project, agent: Agent) -> bool:
        tasks = self.active_tasks.list_agent_tasks(project.slug, agent.id)
        return any(task.state == "running" for task in tasks)
