"""The messages between the coordinator and an engine during one turn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentui.protocol.events import (
    Answer,
    Attachment,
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
from agentui.protocol.states import Billing, Failure, Permission


@dataclass(frozen=True, slots=True)
class WorktreeOrigin:
    """The project that a worktree was made from, which has the files that git ignores."""

    root: Path
    project_hooks: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class LaunchConfig:
    """The configuration from which an engine starts a conversation's process."""

    conversation: str
    session: str | None = None  # the engine's session id; None starts a new session
    agent: str
    root: Path
    cwd: Path
    instructions: str = ""
    model: str | None = None
    effort: str | None = None
    permission: Permission = "edit"
    allow: tuple[str, ...] = ()
    tools: tuple[str, ...] | None = None
    billing: Billing = "subscription"
    # Off for an agent with children, whose delegation must show on the graph.
    sub_agents: bool = True
    project_hooks: bool = False  # the user approved the project's own hooks and MCP servers
    origin: WorktreeOrigin | None = None  # if `root` is a worktree
    # Both are relative to `root`, so they hold in a worktree and on another host.
    protected_paths: tuple[str, ...] = ()  # the team's instructions, whose edit needs approval
    state_files: tuple[str, ...] = ()  # the agent's own notes, whose edit never does
    # For the built-in agent.
    max_steps: int = 50
    temperature: float | None = None
    json_output: bool = False
    context_window: int | None = None
    imports: tuple[Path, ...] = ()  # other directories with skills


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnRequest:
    launch: LaunchConfig
    prompt: str  # always text: never a command of the CLI, and no `@path` in it is read
    images: tuple[Attachment, ...] = ()
    compact: bool = False  # compact the history instead; `prompt` says what to keep
    stall_timeout: float = 900.0  # seconds for which a CLI may be unresponsive in a tool call


# Inbox messages, from the coordinator to a running turn.


@dataclass(frozen=True, slots=True)
class Cancel:
    """End the turn and its tools, by force if a graceful stop fails. Keep the conversation."""


@dataclass(frozen=True, slots=True)
class Steer:
    id: str
    text: str
    images: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class Answered:
    question: str
    answer: Answer


InboxMessage = Cancel | Steer | Answered


# Messages from a running turn to the coordinator, other than logged events.


@dataclass(frozen=True, slots=True)
class Accepted:
    """The engine's conversation now holds the prompt."""

    session: str | None  # None from a stateless engine
    model: str | None = None


@dataclass(frozen=True, slots=True)
class MessageEnded:
    """The streaming messages are complete. A tool call and the end of the turn imply this."""


@dataclass(frozen=True, slots=True)
class Steered:
    """The model received the `Steer` with `id`. An unconfirmed one starts the next turn."""

    id: str


@dataclass(frozen=True, slots=True)
class QuestionWithdrawn:
    """The engine no longer waits for an answer to `question`."""

    question: str


@dataclass(frozen=True, slots=True)
class KeepAlive:
    """The model is active but has no output yet."""


@dataclass(frozen=True, slots=True)
class ToolUsage:
    """One tool call's duration, excluding the wait for approval, and its result's tokens."""

    name: str
    seconds: float
    tokens: int


EngineOutput = (
    Delta
    | Withdrawn
    | ToolCall
    | ToolResult
    | Retry
    | Notice
    | Question
    | Limits
    | Usage  # the increment since the previous `Usage`
    | Context
    | Accepted
    | MessageEnded
    | Steered
    | QuestionWithdrawn
    | KeepAlive
    | ToolUsage
)


@dataclass(frozen=True, slots=True)
class TurnOutcome:
    state: Literal["ok", "error", "cancelled"]
    failure: Failure | None = None
    message: str | None = None  # the cause and the fix, for the user and the parent
    resets: float | None = None  # when a usage limit ends
