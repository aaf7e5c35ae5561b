"""Creates tasks and runs their turns.

A public method starts every turn that its changes have made ready before it returns. None awaits,
so all its changes are stored in one commit.
"""

import time
from dataclasses import dataclass, field

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.conversations import ConversationService
from agentui.core.state.effective_settings import EffectiveSettings
from agentui.core.tasks import transitions
from agentui.core.tasks.admission import TurnAdmission
from agentui.core.tasks.dispatch import create_child_task
from agentui.core.tasks.prewarm import ProcessPrewarmer
from agentui.core.tasks.queue import select_next_task
from agentui.core.tasks.retry_policy import RetryPolicy
from agentui.core.tasks.state_machine import PARENT_ENDED, TaskStateMachine
from agentui.core.tasks.waits import TaskWaits
from agentui.core.turns.context import DispatchRequest, TurnContext
from agentui.core.turns.factory import TurnRunnerFactory
from agentui.core.turns.runner import TurnRunner
from agentui.project.instructions import workflows
from agentui.project.model import Agent, Project
from agentui.protocol.events import Attachment, Message
from agentui.protocol.ids import generate_id
from agentui.protocol.records import EndState, RunOptions, Schedule, SteeringMessage, Task
from agentui.protocol.text import validate_message
from agentui.store.store import Store
from agentui.system.background_jobs import BackgroundJobs


@dataclass(frozen=True)
class TaskRequest:
    """A request to start a run, from any interface."""

    project: Project
    agent: Agent
    message: str
    attachments: list[Attachment] = field(default_factory=list)
    options: RunOptions = field(default_factory=RunOptions)
    conversation_id: str | None = None  # by default, the agent's current conversation
    compact: bool = False
    schedule: Schedule | None = None
    worktree_id: str | None = None


class TaskCoordinator:
    def __init__(
        self,
        *,
        store: Store,
        active_tasks: ActiveTasks,
        agent_states: AgentStates,
        conversations: ConversationService,
        settings: EffectiveSettings,
        state_machine: TaskStateMachine,
        waits: TaskWaits,
        admission: TurnAdmission,
        retry_policy: RetryPolicy,
        prewarmer: ProcessPrewarmer,
        turn_factory: TurnRunnerFactory,
        jobs: BackgroundJobs,
    ) -> None:
        self._store, self._active_tasks, self._agent_states = store, active_tasks, agent_states
        self._conversations, self._settings = conversations, settings
        self._state_machine, self._waits, self._admission = state_machine, waits, admission
        self._retry_policy, self._prewarmer = retry_policy, prewarmer
        self._turn_factory, self._jobs = turn_factory, jobs
        self._running_turns = state_machine.running_turns

    def submit_task(self, request: TaskRequest) -> Task:
        """Start a run. It survives a crash once the store has committed."""
        slug, agent_id = request.project.slug, request.agent.id
        prompt = request.message
        if not request.compact:
            prompt = workflows.expand_workflow(request.project, prompt) or prompt
        if prompt.strip() or not request.attachments:
            validate_message(prompt)
        conversation_id = request.conversation_id or self._conversations.get_default_id(
            slug, agent_id
        )
        task = self._active_tasks.create_task(slug, agent_id, conversation_id, request.message)
        task.prompt, task.attachments, task.options = prompt, request.attachments, request.options
        task.compact, task.pinned = request.compact, bool(request.conversation_id)
        task.timeout, task.worktree = request.options.timeout, request.worktree_id
        task.title = task.title or task.attachments[0].name
        transitions.set_plan_mode(task, self._settings.is_in_plan_mode(task))
        if request.schedule:
            task.schedule, task.title = request.schedule.id, request.schedule.title
        self._state_machine.advance_tasks(task)
        self.start_ready_turns()
        return task

    def steer_task(
        self, task: Task, text: str, attachments: list[Attachment] | None = None
    ) -> None:
        message = SteeringMessage(id=generate_id(), text=text, attachments=attachments or [])
        task.steering.append(message)
        self._store.save_record(task)
        if task.turns:
            self._log_user_message(task, text, message.attachments)
        if runner := self._running_turns.get(task.id):
            runner.steer(message)
        else:
            if task.pending_form:
                self._waits.clear_wait(task)
            transitions.request_turn(task, immediately=True)
            self._state_machine.advance_tasks(task)
        self.start_ready_turns()

    def terminate_task(self, task: Task, end_state: EndState) -> None:
        self._state_machine.terminate_task(task, end_state)
        self.start_ready_turns()

    def request_correction_turn(self, context: TurnContext) -> None:
        """Give a running task one more turn, once, to correct a tag that was rejected."""
        attempt = context.task.attempt
        if not attempt.had_correction_turn and attempt.rounds < context.project.max_rounds:
            attempt.had_correction_turn = True
            transitions.request_turn(context.task)

    def resume_waiting_task(self, task: Task) -> None:
        """Also resume the agent's other tasks with the same `until`, so they keep their order."""
        until = task.until
        for other in self._active_tasks.list_agent_tasks(task.project, task.agent):
            if other is task or (other.until == until and not other.wait_needs_approval):
                self._waits.clear_wait(other)
                other.attempt.failed_engines = []
                self._state_machine.advance_tasks(other)
        self.start_ready_turns()

    def ignore_reserve(self, task: Task) -> None:
        """Let the task's run use the quota reserve."""
        if root := self._active_tasks.tasks.get(task.run):
            transitions.ignore_reserve(root)
            self._store.save_record(root)
            self.recheck_reserve_waits()

    def recheck_reserve_waits(self) -> None:
        """Call this after a change to the usage limits, the reserve or an agent's engine."""
        for task in list(self._active_tasks.tasks.values()):
            if self._admission.is_reserve_wait_outdated(task):
                self.resume_waiting_task(task)

    def recheck_host_waits(self) -> None:
        """Call this after a change to the connected hosts or to a project."""
        for task in list(self._active_tasks.tasks.values()):
            if self._admission.is_host_wait_over(task):
                self._state_machine.advance_tasks(task)
        self.start_ready_turns()

    def find_running_turn(self, conversation_id: str | None) -> TurnRunner | None:
        runners = self._running_turns.values()
        return next((turn for turn in runners if turn.task.conversation == conversation_id), None)

    def create_child(self, parent: Task, request: DispatchRequest) -> Task:
        """For this package: `dispatch_child` without starting a turn."""
        project = self._admission.get_project(parent)
        child = create_child_task(self._active_tasks, self._conversations, project, parent, request)
        if parent.end_state:
            transitions.set_end_state(child, PARENT_ENDED)
        self._store.save_record(parent)
        self._store.save_record(self._active_tasks.get_root(parent))
        self._state_machine.advance_tasks(child, parent)
        return child

    def start_ready_turns(self) -> None:
        """Start turns and publish the agents' statuses. Only this package needs to call it."""
        while not self._jobs.is_closed and (
            ready := select_next_task(
                self._active_tasks.tasks.values(),
                [runner.task for runner in self._running_turns.values()],
                self._admission.find_project,
            )
        ):
            task, conversation_id = ready
            if context := self._admission.admit_task(task):
                task.conversation = conversation_id
                self._start_turn(context)
        self._agent_states.publish_stale_statuses()

    # `TurnCallbacks`

    def dispatch_child(self, parent: Task, request: DispatchRequest) -> Task:
        child = self.create_child(parent, request)
        self.start_ready_turns()
        return child

    def cancel_child(self, child: Task) -> None:
        """The end of the parent's turn starts the turns that this makes ready."""
        self._state_machine.terminate_task(child, EndState("cancelled", "abandoned"))

    def prewarm_child(self, context: TurnContext, agent: Agent) -> None:
        self._prewarmer.prewarm_agent(context.project, agent, context.task)

    def handle_prompt_accepted(self, task: Task) -> None:
        transitions.mark_prompt_accepted(task)
        unfinished = self._active_tasks.tasks
        # A dependent whose prerequisites have all started is likely to be next.
        for dependent in self._active_tasks.list_dependents(task):
            if all(unfinished[id].turns for id in dependent.after if id in unfinished):
                project = self._admission.get_project(dependent)
                if agent := project.find_agent(dependent.agent):
                    self._prewarmer.prewarm_agent(project, agent, dependent)

    def enforce_budget(self, task: Task) -> None:
        if self._admission.enforce_budget(task):
            self._agent_states.publish_stale_statuses()

    def _start_turn(self, context: TurnContext) -> None:
        task, runner = context.task, self._turn_factory.create_runner(context, self)
        if task.turns == 0:
            task.started = time.time()
            self._conversations.handle_task_started(task, context.agent)
            sender = task.sender or (task.schedule and "a schedule")
            self._log_user_message(task, task.prompt, task.attachments, sender)
            for message in task.steering:
                self._log_user_message(task, message.text, message.attachments)
        if notice := self._admission.create_failover_notice(context):
            self._store.append_event(task.stamp(notice))
        self._waits.start_timeout(task)
        transitions.begin_turn(task, context.engine_name, context.agent.host)
        self._active_tasks.set_state(task, "running")
        self._running_turns[task.id] = runner
        self._jobs.spawn_job(self._run_turn(context, runner))

    async def _run_turn(self, context: TurnContext, runner: TurnRunner) -> None:
        task = context.task
        try:
            result = await runner.run()
            outcome, end_state = (
                result.outcome,
                self._retry_policy.decide_next_step(context, result),
            )
        except Exception as error:  # otherwise the task would stay `running`
            outcome = runner.report_internal_error(error)
            end_state = EndState("error", "failed", outcome.message)
        del self._running_turns[task.id]
        runner.finished.set()
        self._agent_states.clear_activity(task)
        if end_state:
            self._state_machine.terminate_task(task, end_state)
        else:
            self._waits.arm_waits(task)
            self._state_machine.advance_tasks(task)
        if outcome.state == "ok":  # after one task's "Try now", the others need not wait either
            for other in list(self._active_tasks.tasks.values()):
                if self._admission.is_usage_limit_lifted(other):
                    self.resume_waiting_task(other)
        self.start_ready_turns()

    def _log_user_message(
        self, task: Task, text: str, attachments: list[Attachment], sender: str | None = None
    ) -> None:
        message = Message(
            id=self._store.seq + 1,
            role="user",
            text=text,
            attachments=attachments,
            senders=[sender] if sender else [],
        )
        self._store.append_event(task.stamp(message))
