"""Assembles a `TurnRunner` from its parts, giving each the services that it uses."""

from collections.abc import Mapping
from dataclasses import dataclass

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.conversations import ConversationService
from agentui.core.state.memories import ProjectMemories
from agentui.core.state.questions import OpenQuestions
from agentui.core.state.usage_limits import UsageLimits
from agentui.core.turns.actions import ActionDispatcher, TagHandler
from agentui.core.turns.context import TurnCallbacks, TurnContext
from agentui.core.turns.engine_resolver import EngineResolver
from agentui.core.turns.output_handler import EngineOutputHandler
from agentui.core.turns.progress import TurnProgress
from agentui.core.turns.reply_stream import ReplyStream
from agentui.core.turns.request_builder import TurnRequestBuilder
from agentui.core.turns.runner import TurnRunner
from agentui.core.turns.verification import WorkVerifier
from agentui.core.turns.working_directory import WorkingDirectory
from agentui.core.vcs.worktrees import WorktreeService
from agentui.store.store import Store


@dataclass(frozen=True, kw_only=True)
class TurnRunnerFactory:
    store: Store
    active_tasks: ActiveTasks
    agent_states: AgentStates
    conversations: ConversationService
    questions: OpenQuestions
    memories: ProjectMemories
    usage_limits: UsageLimits
    worktrees: WorktreeService
    engine_resolver: EngineResolver
    tag_handlers: Mapping[str, TagHandler]

    def create_runner(self, context: TurnContext, callbacks: TurnCallbacks) -> TurnRunner:
        store, active_tasks, worktrees = self.store, self.active_tasks, self.worktrees
        progress = TurnProgress(context.task, store, self.agent_states)
        actions = ActionDispatcher(
            context, progress, callbacks, active_tasks, self.memories, self.tag_handlers
        )
        builder = TurnRequestBuilder(context, progress, store, active_tasks, self.conversations)
        directory = WorkingDirectory(context, progress, store, active_tasks, worktrees)
        output_handler = EngineOutputHandler(
            context,
            progress,
            callbacks,
            ReplyStream(store, progress.emit_event, actions),
            builder,
            store=store,
            active_tasks=active_tasks,
            agent_states=self.agent_states,
            questions=self.questions,
            usage_limits=self.usage_limits,
        )
        return TurnRunner(
            context,
            progress,
            actions,
            builder,
            output_handler,
            directory,
            WorkVerifier(context, progress, directory, store, worktrees),
            store=store,
            engine_resolver=self.engine_resolver,
        )
