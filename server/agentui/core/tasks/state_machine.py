"""Derives each task's state from its control fields, its children and its prerequisites.

A task takes a turn. If it dispatched, it waits. When its children have all ended it takes another
turn, with their results. It ends when a turn dispatches nothing.

No method awaits, so none needs a lock and all its changes are stored in one commit.
"""

import time

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.conversations import ConversationService
from agentui.core.tasks import transitions
from agentui.core.tasks.queue import is_unsent
from agentui.core.tasks.waits import TaskWaits
from agentui.core.turns.runner import TurnRunner
from agentui.protocol.records import Delivery, EndState, Task
from agentui.protocol.text import summarize_line
from agentui.store.store import Store
from agentui.system.callbacks import Signal

PARENT_ENDED = EndState("cancelled", "parent_ended")


class TaskStateMachine:
    def __init__(
        self,
        store: Store,
        active_tasks: ActiveTasks,
        agent_states: AgentStates,
        conversations: ConversationService,
        waits: TaskWaits,
    ) -> None:
        self._store, self._active_tasks, self._agent_states = store, active_tasks, agent_states
        self._conversations, self._waits = conversations, waits
        self.running_turns: dict[str, TurnRunner] = {}  # by task id
        self.run_ended = Signal[Task]()

    def advance_tasks(self, *tasks: Task) -> None:
        """Update the state of `tasks`, and then of the tasks that were waiting for them to end."""
        stack = list(reversed(tasks))
        while stack:
            task = stack.pop()
            if task.id in self._active_tasks.tasks and task.id not in self.running_turns:
                stack += self._advance_task(task)

    def terminate_task(
        self, task: Task, end_state: EndState, child_end_state: EndState = PARENT_ENDED
    ) -> None:
        """End `task` and its descendants, each as soon as its turn and children have ended."""
        subtree = self._active_tasks.list_subtree(task)
        for member in subtree:
            transitions.set_end_state(member, end_state if member is task else child_end_state)
            self._store.save_record(member)
            self._waits.clear_wait(member)
            if runner := self.running_turns.get(member.id):
                runner.cancel()
        self.advance_tasks(*reversed(subtree))

    def hold_messages(self, task: Task) -> None:
        """Hold the agent's other unsent messages until the user sends or withdraws them."""
        for other in self._active_tasks.list_agent_tasks(task.project, task.agent):
            if is_unsent(other) and other is not task:
                self._waits.clear_wait(other)
                self._active_tasks.set_state(other, "queued", "held")

    def _advance_task(self, task: Task) -> list[Task]:
        set_state = self._active_tasks.set_state
        has_pending_prerequisite, failed_label = self._active_tasks.check_prerequisites(task)
        if failed_label:
            error = f"Its prerequisite {failed_label} did not end ok."
            transitions.set_end_state(task, EndState("skipped", None, error))
        if task.until:
            set_state(task, "waiting", "reserve" if task.waits_for_reserve else "usage_limit")
        elif task.pending_form:
            set_state(task, "waiting", "answers")
        elif self._active_tasks.has_children(task) and (task.end_state or not task.skip_child_wait):
            set_state(task, "waiting", "workers")
        elif task.end_state:
            return self._end_task(task, task.end_state)
        elif has_pending_prerequisite:
            set_state(task, "waiting", "prerequisites")
        elif task.needs_turn:
            set_state(task, "queued", "held" if task.reason == "held" else None)
        else:
            return self._end_task(task, EndState("ok"))
        return []

    def _end_task(self, task: Task, end_state: EndState) -> list[Task]:
        """Return the tasks that were waiting for `task`."""
        task.error, task.ended = end_state.error, time.time()
        task.summary = summarize_line(task.result)
        self._conversations.defer_steering(task)
        if end_state.state == "interrupted" or end_state.reason in ("crashed", "stalled"):
            self.hold_messages(task)  # they may depend on the work that was cut short
        self._active_tasks.set_state(task, end_state.state, end_state.reason)
        self._agent_states.handle_task_ended(task)
        self._waits.cancel_timeout(task)
        parent = self._active_tasks.get_parent(task)
        if parent is None:
            self.run_ended.emit(task)
            return []
        if end_state.reason != "abandoned":
            self._store.add_delivery(parent.conversation, Delivery(task.seq, task))
            transitions.request_turn(parent)
        self._store.save_record(parent)
        return [parent, *reversed(self._active_tasks.list_dependents(task))]
