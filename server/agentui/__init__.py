"""A localhost control plane for teams of AI agents.

Each name is imported when it is first used, so that no command pays for the Python API.
"""

lazy from agentui.engines.api.middleware import Middleware
lazy from agentui.protocol.errors import Refusal
lazy from agentui.protocol.events import Answer, Delta, Event, Question, TaskChanged
lazy from agentui.protocol.responses import AgentView, TaskTree
lazy from agentui.sdk.agent import Agent, TurnFailed
lazy from agentui.sdk.project import Project, open_project
lazy from agentui.sdk.run import Run
lazy from agentui.tools.tool import Result, tool

__all__ = [
    "Agent",
    "AgentView",
    "Answer",
    "Delta",
    "Event",
    "Middleware",
    "Project",
    "Question",
    "Refusal",
    "Result",
    "Run",
    "TaskChanged",
    "TaskTree",
    "TurnFailed",
    "open_project",
    "tool",
]
