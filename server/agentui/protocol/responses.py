"""The HTTP API's response types that both the routes and the client use, other than events.

Every terminal command that calls the server imports this module, so it must not import pydantic.
"""

from dataclasses import dataclass
from typing import Literal

from agentui.protocol.events import (
    Artifact,
    Attachment,
    Context,
    ScheduleChanged,
    TaskChanged,
    Usage,
)
from agentui.protocol.states import Permission, Reason, State, Status

Completes = Literal["agent", "model", "effort", "format"]
Grouping = Literal["day", "agent", "engine"]
# For a large type: each route that returns it builds its schema on first use, not at start-up.
DEFERRED_SCHEMA = {"defer_build": True}


@dataclass(slots=True, kw_only=True)
class TaskTree(TaskChanged):
    __pydantic_config__ = DEFERRED_SCHEMA

    prompt: str
    attachments: list[Attachment]
    result: str
    artifacts: list[Artifact]
    children: list[TaskTree]


@dataclass
class Phase:
    state: State
    reason: Reason | None
    start: float
    end: float | None = None


@dataclass
class TimelineRow:
    task: TaskChanged
    phases: list[Phase]


@dataclass(frozen=True, kw_only=True)
class ConfiguredSettings:
    model: str | None
    effort: str | None
    permission: Permission


@dataclass(frozen=True, kw_only=True)
class AgentView:
    id: str
    role: str
    parents: list[str]
    engine: str
    model: str | None
    effort: str | None
    permission: Permission
    fallback: list[str]
    host: str | None
    scripted: bool
    configured: ConfiguredSettings
    status: Status
    activity: str
    ran_on: str | None
    context: Context | None
    conversation: str | None


@dataclass
class ProjectSummary:
    slug: str
    name: str
    description: str
    root: str
    team: str | None
    scripted: bool
    error: str | None
    warnings: list[str]


@dataclass
class Edge:
    parent: str
    child: str


@dataclass
class ProjectView(ProjectSummary):
    seq: int
    agents: list[AgentView]
    edges: list[Edge]
    tasks: list[TaskChanged]


@dataclass
class OpenProjectResponse:
    project: ProjectSummary | None
    changes: list[str]


@dataclass
class MessageSummary:
    id: int
    role: str
    text: str


@dataclass(frozen=True)
class SlashCommand:
    name: str
    usage: str
    summary: str
    completes: Completes | None
    workflow: bool = False  # the command is a message, which the server expands
    attachments: bool = False  # whether the command accepts attachments


@dataclass(frozen=True)
class SlashCommandResult:
    text: str = ""  # Markdown
    focus: str | None = None  # the agent whose chat to open
    download: str | None = None  # a path of the HTTP API


@dataclass(slots=True, kw_only=True)
class ScheduleView(ScheduleChanged):
    prompt: str
    next_runs: list[str]


@dataclass
class SchedulerState:
    enabled: bool


@dataclass(frozen=True)
class UsageTotal:
    key: str
    turns: int
    usage: Usage


@dataclass(frozen=True)
class PruneResult:
    runs: int
    tasks: int
    freed: int  # bytes of the database
    size: int


@dataclass(frozen=True, kw_only=True)
class Caller:
    by_agent: bool
    project: str | None = None
    task: str | None = None
