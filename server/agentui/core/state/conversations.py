"""Creates conversations, selects one for a task, and keeps what one has yet to receive."""

import time

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.project.model import Agent
from agentui.protocol.errors import NotFound
from agentui.protocol.events import Notice
from agentui.protocol.ids import generate_id, to_lane_id
from agentui.protocol.records import Conversation, Task
from agentui.protocol.text import summarize_line
from agentui.store import records, undelivered_messages
from agentui.store.store import Store

MAX_SCHEDULE_ERRORS = 100  # some conversations never have another turn


def list_candidate_conversations(task: Task, agent: Agent) -> list[str]:
    """Return the ids that `task` may run in, in order of preference. They need not exist yet."""
    if task.turns or task.pinned or task.compact:
        return [task.conversation]
    is_per_run = task.options.fresh or agent.conversation == "per_run"
    first_id = _get_run_conversation_id(task, agent) if is_per_run else task.conversation
    lanes = range(2, agent.parallel + 1) if task.parent else ()
    return [first_id, *(to_lane_id(first_id, lane) for lane in lanes)]


def _get_run_conversation_id(task: Task, agent: Agent) -> str:
    return f"{task.run}-{agent.id}"


class ConversationService:
    def __init__(self, store: Store, active_tasks: ActiveTasks, agent_states: AgentStates) -> None:
        self._store, self._active_tasks, self._agent_states = store, active_tasks, agent_states
        # Pairs of a conversation id and an error message.
        self._schedule_errors = store.get_setting("refusals", list[list[str]]) or []

    def create_conversation(self, project: str, agent: str, id: str | None = None) -> Conversation:
        conversation = Conversation(
            id=id or generate_id(), project=project, agent=agent, created=time.time()
        )
        self._store.save_record(conversation)
        return conversation

    def get_default_id(self, project: str, agent: str) -> str:
        """Return the conversation that the agent's new tasks join, and create it if necessary."""
        state = self._agent_states.get_state(project, agent)
        return state.conversation or self.start_default_conversation(project, agent)

    def start_default_conversation(self, project: str, agent: str) -> str:
        conversation = self.create_conversation(project, agent)
        self._agent_states.get_state(project, agent).idle_status = "idle"
        self._agent_states.set_conversation(project, agent, conversation.id)
        return conversation.id

    def load_task_conversation(self, task: Task) -> Conversation:
        """Return the conversation as of the last commit, and create it at its first use."""
        try:
            conversation = records.get_conversation(self._store.database, task.conversation)
        except NotFound:
            conversation = self.create_conversation(task.project, task.agent, task.conversation)
        if not conversation.title:
            conversation.title = task.title
            self._store.save_record(conversation)
        return conversation

    def handle_task_started(self, task: Task, agent: Agent) -> None:
        """If `task` has started a per-run conversation, make that the agent's default."""
        default_id = self._agent_states.get_state(task.project, task.agent).conversation
        if task.conversation == _get_run_conversation_id(task, agent) != default_id:
            # Tasks that have not started follow the default until they get their own.
            for other in self._active_tasks.list_agent_tasks(task.project, task.agent):
                if other.conversation == default_id and not (other.turns or other.pinned):
                    other.conversation = task.conversation
                    self._active_tasks.publish_task(other)
            self._agent_states.set_conversation(task.project, task.agent, task.conversation)

    def defer_steering(self, task: Task) -> None:
        """Move the messages that an ending task's model has not received to its conversation."""
        if not (task.turns and task.steering):
            return
        for message in task.steering:
            undelivered_messages.add_message(self._store, task, message)
            text = f"{task.agent} has not received “{summarize_line(message.text, 60)}” yet."
            notice = Notice(text=f"{text} It goes with the next turn here.")
            self._store.append_event(task.stamp(notice))
        task.steering = []

    def add_schedule_error(self, conversation_id: str, text: str) -> None:
        """Keep the reason why a `<schedule>` tag was rejected, for the conversation's next turn."""
        errors = [*self._schedule_errors, [conversation_id, text]]
        self._save_schedule_errors(errors[-MAX_SCHEDULE_ERRORS:])

    def list_schedule_errors(self, conversation_id: str) -> list[str]:
        return [text for id, text in self._schedule_errors if id == conversation_id]

    def remove_schedule_errors(self, conversation_id: str, texts: list[str]) -> None:
        if delivered := [[conversation_id, text] for text in texts]:
            self._save_schedule_errors(
                [error for error in self._schedule_errors if error not in delivered]
            )

    def _save_schedule_errors(self, errors: list[list[str]]) -> None:
        self._schedule_errors = errors
        self._store.set_setting("refusals", errors)
