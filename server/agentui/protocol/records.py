"""The records that the coordinator stores. A record extends the event that publishes it."""

from dataclasses import dataclass, field
from typing import Any

from agentui.protocol.events import (
    AgentChanged,
    Artifact,
    Attachment,
    Choice,
    Envelope,
    ScheduleChanged,
    TaskChanged,
    WorktreeChanged,
)
from agentui.protocol.states import Permission, Reason, State, Status


def to_event[E: Envelope](kind: type[E], record: Envelope, **overrides: Any) -> E:
    """Copy the fields of `record` that `kind` defines into a new event."""
    values: dict[str, Any] = {
        name: getattr(record, name) for name in kind.__dataclass_fields__ if name not in overrides
    }
    return kind(**values, **overrides)


@dataclass(frozen=True, slots=True)
class EndState:
    """The state in which a task will end, once its turn and its children have finished."""

    state: State
    reason: Reason | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SteeringMessage:
    """A message for a task that has not been delivered to its model yet."""

    id: str
    text: str
    attachments: list[Attachment] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """The user's options for one run, which override the project's configuration."""

    engine: str | None = None
    model: str | None = None
    permission: Permission | None = None
    max_workers: int | None = None
    max_rounds: int | None = None
    timeout: float | None = None  # seconds
    unattended: bool = False  # no user is available to answer
    no_form: bool = False  # skip the project's `questions_first`
    fresh: bool = False  # every agent starts a new conversation
    allow_install: bool = False
    strict_gate: bool = False


@dataclass(slots=True, kw_only=True)
class Attempt:
    """The counters for a task's limits. Resume starts a new attempt."""

    rounds: int = 0  # turns that continued with children's results
    crashes: int = 0
    failed_checks: int = 0
    had_correction_turn: bool = False  # it has had its turn to correct a rejected <schedule>
    failed_engines: list[str] = field(default_factory=list)  # in its current turn
    deadline: float | None = None
    # Set on a root task, for the whole run.
    restarts: int = 0
    tasks: int = 0
    tokens: int = 0
    cost: float = 0.0


@dataclass(slots=True, kw_only=True)
class DispatchRef:
    """A dispatch with an `id`, stored on its parent so that later dispatches can refer to it."""

    task: str
    agent: str
    conversation: str = ""
    worktree: str | None = None


@dataclass(slots=True, kw_only=True)
class Task(TaskChanged):
    project: str
    agent: str
    conversation: str  # empty for a rejected task
    run: str
    prompt: str
    attachments: list[Attachment] = field(default_factory=list)
    options: RunOptions = field(default_factory=RunOptions)  # the run's
    compact: bool = False  # its only turn compacts the conversation's history
    plan_mode: bool = False  # it and its descendants run with the `plan` permission
    timeout: float | None = None
    pinned: bool = False  # it stays in its conversation even if another one is idle

    result: str = ""
    artifacts: list[Artifact] = field(default_factory=list)
    recent_tool_calls: list[str] = field(default_factory=list)
    start_commit: str | None = None  # its worktree's HEAD when it started
    commits: list[str] = field(default_factory=list)  # its own work and its prerequisites'

    needs_turn: bool = True  # it has input that needs another turn
    skip_child_wait: bool = False  # that turn does not wait for its children
    session: str | None = None  # the engine's session that holds the prompt
    interruption_reason: str | None = None  # reported in its next turn's prompt
    feedback: str | None = None  # why its work was rejected
    steering: list[SteeringMessage] = field(default_factory=list)
    pending_form: list[Choice] = field(default_factory=list)  # it waits for answers to these
    wait_needs_approval: bool = False  # its wait for a usage limit is long enough to need approval
    waits_for_reserve: bool = False  # its `until` is for the reserve, and not for a usage limit
    ignores_reserve: bool = False  # on a root task: the user allowed its run to use the reserve
    prerequisite_labels: list[str] = field(default_factory=list)
    labels: dict[str, DispatchRef] = field(default_factory=dict)  # of its children
    failed_children: dict[str, State] = field(default_factory=dict)  # labelled, and not `ok`
    end_state: EndState | None = None
    attempt: Attempt = field(default_factory=Attempt)

    def stamp[E: Envelope](self, event: E) -> E:
        """Set the envelope of `event` to this task's, and return `event`."""
        event.project, event.agent, event.conversation = self.project, self.agent, self.conversation
        event.run, event.task = self.run, self.id
        return event


@dataclass(slots=True, kw_only=True)
class Conversation:
    id: str
    project: str
    agent: str
    created: float
    title: str = ""
    engine: str | None = None  # the engine that holds its session
    session: str | None = None  # that engine's session id
    last_task: str | None = None
    last_memory_id: int = 0  # the last memory that was sent to the session


@dataclass(frozen=True, slots=True, kw_only=True)
class Overrides:
    """Settings chosen in a chat. `model` and `effort` apply only to `engine`."""

    engine: str | None = None
    model: str | None = None
    effort: str | None = None
    plan: bool = False


@dataclass(slots=True, kw_only=True)
class AgentState(AgentChanged):
    project: str
    agent: str
    idle_status: Status = "idle"  # its status when it has no unfinished task
    overrides: Overrides = field(default_factory=Overrides)


@dataclass(slots=True, kw_only=True)
class Worktree(WorktreeChanged):
    project: str
    run: str
    checkout: str  # the root of the source repository
    belongs_to_chat: bool  # a user's chat works in it across messages
    prepared: bool = False
    unverified_seq: int = 0  # the seq of its latest change, until that change is verified
    conflict_marker_files: list[str] = field(default_factory=list)  # may hold conflict markers


@dataclass(frozen=True, slots=True)
class Delivery:
    """A child's result that no successful turn of its parent's conversation has read yet."""

    id: int
    child: Task


@dataclass(slots=True, kw_only=True)
class Schedule(ScheduleChanged):
    project: str
    agent: str
    root: str  # the project's directory, since another project may take its slug
    prompt: str
    run_budget: int = 0  # runs that a `full` agent may schedule without approval, from its own runs
    last_run_failed: bool = False  # it is `done`, and its `note` says why that run did not finish
    expires: float | None = None  # when an agent's unanswered request for it is denied


@dataclass(frozen=True, slots=True, kw_only=True)
class ScheduleRun:
    """One occurrence of a schedule. `task` is None if no task started."""

    id: str
    at: float
    state: str
    text: str
    task: str | None = None
    conversation: str | None = None
