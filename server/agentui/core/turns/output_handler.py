"""Logs what an engine emits during one turn, and applies it to the task, its agent and its run."""

import time
from collections.abc import Callable

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.questions import OpenQuestions
from agentui.core.state.usage_limits import UsageLimits
from agentui.core.turns.context import TurnCallbacks, TurnContext
from agentui.core.turns.progress import TurnProgress
from agentui.core.turns.reply_stream import ReplyStream
from agentui.core.turns.request_builder import TurnRequestBuilder
from agentui.protocol.events import (
    Answer,
    Context,
    Delta,
    Limits,
    Notice,
    Question,
    Retry,
    ToolCall,
    ToolResult,
    Usage,
    Withdrawn,
)
from agentui.protocol.text import summarize_line
from agentui.protocol.turns import (
    Accepted,
    Answered,
    EngineOutput,
    MessageEnded,
    QuestionWithdrawn,
    Steered,
    ToolUsage,
)
from agentui.store.store import Store
from agentui.store.usage import add_tool_usage

MAX_RECENT_TOOL_CALLS = 10


class EngineOutputHandler:
    def __init__(
        self,
        context: TurnContext,
        progress: TurnProgress,
        callbacks: TurnCallbacks,
        reply: ReplyStream,
        request_builder: TurnRequestBuilder,
        *,
        store: Store,
        active_tasks: ActiveTasks,
        agent_states: AgentStates,
        questions: OpenQuestions,
        usage_limits: UsageLimits,
    ) -> None:
        self._context, self._task, self._progress = context, context.task, progress
        self._callbacks, self._reply, self._request_builder = callbacks, reply, request_builder
        self._store, self._active_tasks, self._agent_states = store, active_tasks, agent_states
        self._questions, self._usage_limits = questions, usage_limits
        self.open_question_ids: set[str] = set()
        self.last_activity_time = time.monotonic()
        self.model: str | None = None
        self.usage = Usage()

    @property
    def reply_text(self) -> str:
        return self._reply.text

    def handle_output(self, send_answer: Callable[[Answered], None], output: EngineOutput) -> None:
        self.last_activity_time = time.monotonic()
        task, progress = self._task, self._progress
        match output:
            case Delta():
                if output.text:
                    progress.set_activity("Writing" if output.role == "assistant" else "Thinking")
                    self._reply.add_delta(output)
            case MessageEnded():
                self._reply.end_messages()
            case Withdrawn():
                self._reply.withdraw_message(output)
            case ToolCall():
                self._handle_tool_call(output)
            case ToolResult():
                progress.emit_tool_result(output)
                self._active_tasks.record_tool_use(task)
            case Retry():
                progress.emit_event(output)
                progress.set_activity(summarize_line(f"Retrying: {output.cause}", 120))
            case Notice():
                progress.emit_event(output)
            case Limits():
                output.engine = self._context.agent.qualify_engine_name(self._context.engine_name)
                self._usage_limits.record_limits(output)
            case Question():
                self._ask_user(output, send_answer)
            case QuestionWithdrawn(question_id):
                self._questions.withdraw_question(question_id)
                self._handle_question_closed(question_id)
            case Usage():
                self._add_usage(output)
            case ToolUsage():
                add_tool_usage(self._store, task.project, task.agent, output)
            case Context():
                self._agent_states.set_context(task, output)
            case Accepted():
                self.model = output.model
                self._request_builder.handle_accepted(output)
                self._callbacks.handle_prompt_accepted(task)
                progress.set_activity("Compacting" if task.compact else "Thinking")
            case Steered(message_id):
                task.steering = [message for message in task.steering if message.id != message_id]
                self._store.save_record(task)

    def end_messages(self) -> None:
        self._reply.end_messages()

    def withdraw_questions(self) -> None:
        while self.open_question_ids:
            self._questions.withdraw_question(self.open_question_ids.pop())

    def _handle_tool_call(self, call: ToolCall) -> None:
        task = self._task
        self._reply.end_messages()
        self._progress.emit_tool_call(call)
        earlier_calls = task.recent_tool_calls[1 - MAX_RECENT_TOOL_CALLS :]
        task.recent_tool_calls = [*earlier_calls, self._progress.running_tool_calls[call.call]]
        self._active_tasks.record_tool_use(task)
        self._callbacks.enforce_budget(task)

    def _add_usage(self, usage: Usage) -> None:
        self.usage += usage
        self._task.usage += usage
        root = self._active_tasks.get_root(self._task)
        root.attempt.tokens += usage.tokens
        root.attempt.cost += usage.cost or 0
        self._store.save_record(root)

    def _ask_user(self, question: Question, send_answer: Callable[[Answered], None]) -> None:
        def handle_answer(answer: Answer) -> None:
            send_answer(Answered(question.id, answer))
            if not answer.allow:
                self._task.denied = [*self._task.denied, summarize_line(question.title)]
                self._active_tasks.publish_task(self._task)
            self._handle_question_closed(question.id)

        self.open_question_ids.add(question.id)
        self._questions.ask_question(self._task.stamp(question), handle_answer)
        self._agent_states.publish_status(self._task)

    def _handle_question_closed(self, question_id: str) -> None:
        self.open_question_ids.discard(question_id)
        self.last_activity_time = time.monotonic()
        self._agent_states.publish_status(self._task)
