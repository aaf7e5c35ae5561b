"""Restores unfinished tasks after the server has stopped, cleanly or not."""

from dataclasses import dataclass

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.tasks import transitions
from agentui.core.tasks.coordinator import TaskCoordinator
from agentui.core.tasks.state_machine import TaskStateMachine
from agentui.core.tasks.waits import TaskWaits
from agentui.core.turns.reply_stream import recover_partial_messages
from agentui.protocol.events import Notice
from agentui.protocol.records import EndState, Task
from agentui.store import records
from agentui.store.store import Store

MAX_RESTARTS = 3  # the run itself may be what crashes the server
INTERRUPTED = EndState("interrupted", None, "The server stopped during this run.")


@dataclass(frozen=True, kw_only=True)
class TaskRecovery:
    store: Store
    catalog: ProjectCatalog
    active_tasks: ActiveTasks
    agent_states: AgentStates
    state_machine: TaskStateMachine
    waits: TaskWaits
    coordinator: TaskCoordinator

    async def restore_messages(self) -> None:
        for message in recover_partial_messages(await records.list_drafts(self.store.database)):
            self.store.append_event(message)

    def recover_tasks(self) -> None:
        """A turn starts at most once, so a run that had one running waits for the user."""
        tasks = self.active_tasks.tasks
        for run_id in dict.fromkeys(task.run for task in tasks.values() if task.state == "running"):
            if not self._resume_automatically(tasks[run_id]):
                self.state_machine.terminate_task(tasks[run_id], INTERRUPTED, INTERRUPTED)
        for task in tasks.values():
            self.waits.arm_waits(task)
            self.agent_states.publish_status(task)
        self.coordinator.start_ready_turns()

    def _resume_automatically(self, root: Task) -> bool:
        """Queue the run's interrupted turns again if `auto_resume` allows, and return whether."""
        project = self.catalog.find_last_valid(root.project)
        subtree = self.active_tasks.list_subtree(root)
        interrupted = [task for task in subtree if task.state == "running"]
        if not (project and project.auto_resume) or root.attempt.restarts >= MAX_RESTARTS:
            return False
        agents = [project.find_agent(task.agent) for task in interrupted]
        # A turn on another machine may still be running.
        if root.end_state or any(agent and agent.host for agent in agents):
            return False
        root.attempt.restarts += 1
        self.store.save_record(root)
        for task in interrupted:
            transitions.mark_interrupted(task, "interrupted")
            notice = Notice(kind="resumed", text="Resumed after a restart.")
            self.store.append_event(task.stamp(notice))
            if self.active_tasks.has_children(task):  # its turn comes only after theirs
                self.state_machine.hold_messages(task)
        self.state_machine.advance_tasks(*reversed(subtree))
        return True
