"""The event types of the event log. `docs/events.md` describes them for clients.

Engines create some of these with an empty envelope, which the coordinator fills in.
"""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from agentui.protocol.ids import get_lane
from agentui.protocol.states import Reason, State, Status, is_resumable

MAX_INPUT_DEPTH = 100  # at 200 levels, JSON can be stored but not read back


@dataclass(slots=True, kw_only=True)
class Envelope:
    seq: int = 0
    at: float = 0.0
    project: str | None = None
    agent: str | None = None
    conversation: str | None = None
    run: str | None = None
    task: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    input: int = 0  # excludes the cached tokens below
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # US dollars, where the engine reports it

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: Self) -> Usage:
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            cost=round(sum(costs), 8) if costs else None,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """The used and total size of a conversation's context window, in tokens."""

    used: int
    size: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Attachment:
    path: str  # absolute
    name: str
    media_type: str


@dataclass(frozen=True, slots=True)
class Artifact:
    path: str
    content: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """A tag's position in a message, in code points. An open tag has no `end` yet."""

    name: str
    attributes: dict[str, str]
    start: int
    body_start: int
    body_end: int | None = None
    end: int | None = None
    child: str | None = None  # the task that the tag created


@dataclass(slots=True, kw_only=True)
class Delta(Envelope):
    type: Literal["delta"] = "delta"
    message: int = 0
    role: Literal["assistant", "thinking"] = "assistant"
    text: str


@dataclass(slots=True, kw_only=True)
class TagSeen(Envelope):
    """A tag opened or closed in a message that is still streaming."""

    type: Literal["tag"] = "tag"
    message: int
    span: Span


@dataclass(slots=True, kw_only=True)
class Message(Envelope):
    """A complete message. It replaces the `delta` and `tag` events that have its id."""

    type: Literal["message"] = "message"
    id: int = 0
    role: Literal["user", "assistant", "thinking", "results"]
    text: str
    senders: list[str] = field(default_factory=list)  # agent ids; empty for the user's messages
    spans: list[Span] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Withdrawn(Envelope):
    """The engine abandoned a message that was streaming."""

    type: Literal["withdrawn"] = "withdrawn"
    message: int = 0
    role: Literal["assistant", "thinking"] = "assistant"


@dataclass(slots=True, kw_only=True)
class ToolCall(Envelope):
    type: Literal["tool_call"] = "tool_call"
    call: str
    name: str
    title: str  # one line: the command, path or query
    input: dict[str, Any] = field(default_factory=dict)
    diff: str | None = None  # unified, for a file edit
    within: str | None = None  # the call that started the engine's own sub-agent

    def __post_init__(self) -> None:
        if _exceeds_depth(self.input, MAX_INPUT_DEPTH):
            self.input = {"json": json.dumps(self.input, ensure_ascii=False)}


def _exceeds_depth(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_exceeds_depth(part, levels - 1) for part in parts)


@dataclass(slots=True, kw_only=True)
class ToolResult(Envelope):
    type: Literal["tool_result"] = "tool_result"
    call: str
    output: str
    failed: bool = False


@dataclass(slots=True, kw_only=True)
class Retry(Envelope):
    """The engine is about to retry a model request."""

    type: Literal["retry"] = "retry"
    cause: str
    attempt: int | None = None
    attempts: int | None = None
    delay: float | None = None


@dataclass(slots=True, kw_only=True)
class Notice(Envelope):
    """A chat message from the control plane or the engine."""

    type: Literal["notice"] = "notice"
    kind: Literal["info", "recap", "resumed", "failover", "compacted", "not_sent", "scheduled"] = (
        "info"
    )
    text: str
    to: str | None = None  # for `not_sent`: the child, and the prompt that was not sent
    prompt: str | None = None


@dataclass(slots=True, kw_only=True)
class TurnEnded(Envelope):
    type: Literal["turn"] = "turn"
    outcome: Literal["ok", "error", "cancelled"]
    engine: str
    model: str | None
    seconds: float
    usage: Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A problem that the quality gate found."""

    kind: Literal["secret", "debug", "banned"]
    path: str
    line: int
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Proof:
    """The files that a task changed, and the results of verifying them."""

    files: list[str] = field(default_factory=list)  # the first few of `file_count`
    file_count: int = 0
    passed: bool | None = None  # the result of the agent's check, if it ran
    findings: list[Finding] = field(default_factory=list)
    merged: bool = False  # automatically, from its worktree
    folder: str | None = None  # the directory of `files`, if it is a worktree


@dataclass(slots=True, kw_only=True)
class TaskChanged(Envelope):
    """A task's public fields, except its long texts."""

    type: Literal["task"] = "task"
    id: str
    parent: str | None = None
    sender: str | None = None  # the parent's agent
    position: int = 0  # orders tasks by creation
    label: str | None = None  # the `id` that its parent gave it
    after: list[str] = field(default_factory=list)  # the tasks that are its prerequisites
    title: str = ""  # the start of the prompt
    summary: str = ""  # the start of the result
    state: State = "queued"
    reason: Reason | None = None
    error: str | None = None
    error_summary: str = ""  # the start of the error, with secrets masked
    until: float | None = None  # when a wait for a usage limit ends
    engine: str | None = None  # the engine that ran its latest turn
    host: str | None = None  # the host that it runs on or waits for
    turns: int = 0
    usage: Usage = field(default_factory=Usage)
    denied: list[str] = field(default_factory=list)  # the permission requests that were denied
    worktree: str | None = None
    proof: Proof | None = None
    artifact_count: int = 0
    schedule: str | None = None  # the schedule that started its run
    created: float = 0.0
    started: float | None = None
    ended: float | None = None
    # These two are derived, so events that were stored without them get them when decoded.
    resumable: bool = False
    lane: int = 1  # which of its agent's `parallel` conversations it is in

    def __post_init__(self) -> None:
        self.resumable = is_resumable(self.state, self.reason)
        self.lane = get_lane(self.conversation or "")


@dataclass(slots=True, kw_only=True)
class AgentChanged(Envelope):
    """An agent's displayed state. `conversation` is the one that new tasks join."""

    type: Literal["agent"] = "agent"
    status: Status = "idle"
    activity: str = ""
    ran_on: str | None = None  # the engine of its running or latest turn
    context: Context | None = None


@dataclass(slots=True, kw_only=True)
class ProjectChanged(Envelope):
    """A project was added, removed or reconfigured; clients should reload it."""

    type: Literal["project"] = "project"


@dataclass(frozen=True, slots=True, kw_only=True)
class Option:
    label: str
    description: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """One question from an agent. The user selects options or types an answer."""

    question: str
    header: str = ""
    options: list[Option] = field(default_factory=list)
    multiple: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    allow: bool = True
    always: bool = False
    message: str = ""
    answers: dict[str, str] = field(default_factory=dict)  # by the text of each question


@dataclass(slots=True, kw_only=True)
class Question(Envelope):
    """A request that waits for the user. It is logged when it opens and when it closes."""

    type: Literal["question"] = "question"
    id: str
    kind: Literal["approval", "question", "change", "wait"]
    state: Literal["open", "allowed", "denied", "withdrawn"] = "open"
    title: str
    summary: str = ""  # the start of the title, with secrets masked
    tool: ToolCall | None = None  # for an approval
    pattern: str | None = None  # what "Always allow" would add to the agent's `allow`
    choices: list[Choice] = field(default_factory=list)  # for a question
    changes: list[str] = field(default_factory=list)  # for a change
    answer: Answer | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Window:
    """One of a plan's usage windows."""

    minutes: int  # 300 for five hours, 10080 for a week
    used: float  # percent
    resets: float | None = None


@dataclass(slots=True, kw_only=True)
class Limits(Envelope):
    """The plan usage that an engine last reported."""

    type: Literal["limits"] = "limits"
    engine: str = ""
    windows: list[Window]


@dataclass(slots=True, kw_only=True)
class Memory(Envelope):
    """A memory that an agent saved for its project or, if `forgotten`, that the user deleted."""

    type: Literal["memory"] = "memory"
    id: int
    text: str
    forgotten: bool = False


WorktreeState = Literal["open", "conflict", "merged", "discarded", "empty"]


@dataclass(slots=True, kw_only=True)
class WorktreeChanged(Envelope):
    type: Literal["worktree"] = "worktree"
    id: str
    path: str
    branch: str
    state: WorktreeState = "open"
    files: int = 0  # the number of changed files
    conflicts: list[str] = field(default_factory=list)
    proved: bool = False  # its latest task succeeded
    removed: bool = False  # its directory and branch are deleted


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    """One of `every`, `delay` (both in seconds) and `cron` is set."""

    every: float | None = None
    delay: float | None = None
    cron: str | None = None
    timezone: str | None = None
    goal: bool = False  # it repeats until its agent ends it
    max: int | None = None  # the maximum number of runs


@dataclass(slots=True, kw_only=True)
class SchedulerChanged(Envelope):
    type: Literal["scheduler"] = "scheduler"
    enabled: bool


ScheduleState = Literal["active", "paused", "done", "deleted"]


@dataclass(slots=True, kw_only=True)
class ScheduleChanged(Envelope):
    type: Literal["schedule"] = "schedule"
    id: str
    state: ScheduleState = "active"
    title: str = ""  # the start of the prompt
    notice: str | None = None  # set only in the event in which it paused or ended automatically
    note: str | None = None  # why it waits, paused or ended
    timing: Timing = field(default_factory=Timing)
    when: str = ""  # `timing` as text
    next: float | None = None  # in the past while a run is deferred
    runs: int = 0
    failures: int = 0  # consecutive
    precondition: str | None = None
    by_agent: bool = False
    continues: str | None = None  # its conversation, unless each run starts a new one
    created: float = 0.0


@dataclass(slots=True, kw_only=True)
class HostsChanged(Envelope):
    """A worker or Redis connected or disconnected; clients should reload the hosts."""

    type: Literal["hosts"] = "hosts"


@dataclass(slots=True, kw_only=True)
class Reset(Envelope):
    """Tells one client that is too far behind to reload its state. It is never stored."""

    type: Literal["reset"] = "reset"


Event = (
    Delta
    | TagSeen
    | Message
    | Withdrawn
    | ToolCall
    | ToolResult
    | Retry
    | Notice
    | TurnEnded
    | TaskChanged
    | AgentChanged
    | ProjectChanged
    | Question
    | Limits
    | Memory
    | WorktreeChanged
    | ScheduleChanged
    | SchedulerChanged
    | HostsChanged
    | Reset
)
