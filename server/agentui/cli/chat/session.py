"""The project, agent and slash commands of a terminal chat."""

from agentui.cli.queries import find_agent
from agentui.client import Client
from agentui.protocol.responses import ProjectView, SlashCommand

# The terminal's own commands. The rest are the server's.
LOCAL_COMMANDS = {
    "reset": "The same as /clear",
    "summary": "Show this conversation's messages, one line each",
    "exit": "Leave, as Ctrl-D does",
}


class ChatSession:
    def __init__(self, client: Client, project: ProjectView, agent_id: str | None) -> None:
        self.client, self.project = client, project
        self.commands = {
            command.name: command for command in client.list_slash_commands(project.slug)
        }
        for name, summary in LOCAL_COMMANDS.items():
            self.commands[name] = SlashCommand(name, f"/{name}", summary, completes=None)
        self.select_agent(agent_id)

    def select_agent(self, agent_id: str | None) -> None:
        self.agent = find_agent(self.project, agent_id)
        self.client.prewarm_agent(self.project.slug, self.agent.id)

    def refresh(self) -> None:
        self.project = self.client.get_project(self.project.slug)
        self.agent = find_agent(self.project, self.agent.id)

    def format_status_bar(self) -> str:
        agent, context = self.agent, self.agent.context
        engine = agent.engine + (" (scripted)" if agent.scripted else "")
        parts = [agent.id, engine, agent.model, agent.effort, agent.permission]
        if context and context.size:
            parts.append(f"context {context.used / context.size:.0%}")
        return " · ".join(filter(None, parts))
