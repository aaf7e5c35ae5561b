"""Each agent's state: its conversation, its overrides and the status that the graph shows."""

from agentui.core.state.active_tasks import ActiveTasks, AgentKey, to_agent_key
from agentui.core.state.questions import OpenQuestions
from agentui.protocol.events import AgentChanged, Context
from agentui.protocol.records import (
    AgentState,
    Overrides,
    Schedule,
    Task,
    to_event,
)
from agentui.protocol.states import Status
from agentui.protocol.text import summarize_line
from agentui.store import records
from agentui.store.store import Store

IDLE_STATUS_BY_STATE: dict[str, Status] = {
    "ok": "ok",
    "error": "error",
    "cancelled": "stopped",
    "interrupted": "stopped",
}


class AgentStates:
    def __init__(self, store: Store, active_tasks: ActiveTasks, questions: OpenQuestions) -> None:
        self._store, self._active_tasks, self._questions = store, active_tasks, questions
        self._states: dict[AgentKey, AgentState] = {}
        self._activity_by_task: dict[str, str] = {}  # by running task

    async def load(self) -> None:
        for agent_state in await records.list_agent_states(self._store.database):
            self._states[to_agent_key(agent_state.project, agent_state.agent)] = agent_state

    def get_state(self, project: str, agent: str) -> AgentState:
        key = to_agent_key(project, agent)
        agent_state = self._states.setdefault(key, AgentState(project=project, agent=agent))
        agent_state.agent = agent  # its spelling in the project file may have changed
        return agent_state

    def set_conversation(self, project: str, agent: str, conversation_id: str) -> None:
        agent_state = self.get_state(project, agent)
        agent_state.conversation, agent_state.context = conversation_id, None
        self._publish_if_changed(agent_state, changed=True)

    def set_overrides(self, project: str, agent: str, overrides: Overrides) -> None:
        agent_state = self.get_state(project, agent)
        agent_state.overrides = overrides
        self._store.save_record(agent_state)

    def set_activity(self, task: Task, activity: str) -> None:
        self._activity_by_task[task.id] = activity
        self.publish_status(task)

    def clear_activity(self, task: Task) -> None:
        self._activity_by_task.pop(task.id, None)

    def set_context(self, task: Task, context: Context) -> None:
        agent_state = self.get_state(task.project, task.agent)
        if agent_state.conversation == task.conversation and agent_state.context != context:
            agent_state.context = context
            self._publish_if_changed(agent_state, changed=True)

    def handle_task_ended(self, task: Task) -> None:
        """A task that was cancelled before its first turn does not affect its agent's status."""
        if task.state in IDLE_STATUS_BY_STATE and (task.turns or task.state == "error"):
            agent_state = self.get_state(task.project, task.agent)
            agent_state.idle_status = IDLE_STATUS_BY_STATE[task.state]
            self._store.save_record(agent_state)

    def publish_status(self, task: Task | Schedule) -> None:
        self._publish_if_changed(self.get_state(task.project, task.agent))

    def publish_stale_statuses(self) -> None:
        while self._active_tasks.stale_agents:
            self.publish_status(self._active_tasks.stale_agents.popitem()[1])

    def _publish_if_changed(self, agent_state: AgentState, *, changed: bool = False) -> None:
        current = self._compute_status(agent_state)
        if changed or current != (agent_state.status, agent_state.activity, agent_state.ran_on):
            agent_state.status, agent_state.activity, agent_state.ran_on = current
            self._store.append_event(to_event(AgentChanged, agent_state))
            self._store.save_record(agent_state)

    def _compute_status(self, agent_state: AgentState) -> tuple[Status, str, str | None]:
        tasks = self._active_tasks.list_agent_tasks(agent_state.project, agent_state.agent)
        running = next((task for task in tasks if task.state == "running"), None)
        engine = running.engine if running else agent_state.ran_on
        for question in self._questions.list_questions():
            if (question.project, question.agent) == (agent_state.project, agent_state.agent):
                return "needs-you", summarize_line(question.title, 120), engine
        if running:
            return "running", self._activity_by_task.get(running.id, "Starting"), engine
        if any(task.state == "queued" and task.reason != "held" for task in tasks):
            return "queued", "Waiting for a free worker slot", engine
        if waiting := [task for task in tasks if task.state == "waiting"]:
            return "waiting", self._describe_wait(waiting), engine
        return agent_state.idle_status, "", engine

    def _describe_wait(self, waiting: list[Task]) -> str:
        if any(task.reason == "usage_limit" for task in waiting):
            return "At a usage limit"
        if any(task.reason == "reserve" for task in waiting):
            return "Saving your quota"
        if host := next((task.host for task in waiting if task.reason == "host"), None):
            return f"{host} is offline"
        awaited = [child for task in waiting for child in self._active_tasks.list_children(task)]
        awaited += [
            prerequisite
            for task in waiting
            for id in task.after
            if (prerequisite := self._active_tasks.tasks.get(id))
        ]
        names = dict.fromkeys(task.agent for task in awaited)
        return summarize_line(f"Waiting for {', '.join(names)}", 120)
