"""The server queries that commands share."""

from contextlib import suppress
from pathlib import Path

from agentui.cli.terminal.sanitize import print_stderr
from agentui.client import Client
from agentui.protocol.errors import Invalid, NotFound
from agentui.protocol.events import TaskChanged, WorktreeChanged
from agentui.protocol.responses import AgentView, ProjectSummary, ProjectView
from agentui.system.project_root import find_root, has_project
lazy from agentui.cli.terminal.prompts import confirm_trust


def ensure_server_environment(client: Client) -> None:
    if not client.ensure_current_environment():
        print_stderr(
            "The background server is busy, so agents get the environment that it started with."
        )


def open_project(client: Client, directory: Path | None, team: str = "software") -> ProjectView:
    """Return the project's view, after printing its warnings."""
    slug = client.resolve_project(directory, team=team, confirm=confirm_trust).slug
    project = client.get_project(slug)
    for warning in project.warnings:
        print_stderr(f"Warning: {warning}")
    if has_unapproved_changes(project):
        print_stderr("`agentui trust` approves such changes.")
    return project


def has_unapproved_changes(project: ProjectSummary) -> bool:
    return any(warning.startswith(("Waits for", "Denied")) for warning in project.warnings)


def list_directory_projects(client: Client, directory: Path | None) -> list[ProjectSummary]:
    """Return the server's projects for `directory`, which can have one for each built-in team."""
    root = str(find_root(directory))
    return [project for project in client.list_projects() if project.root == root]


def list_projects_in_scope(client: Client, directory: Path | None) -> list[ProjectSummary]:
    """Return the projects of `directory` or, outside any project, all projects."""
    projects = list_directory_projects(client, directory)
    if projects or directory or has_project(find_root()):
        return projects
    return client.list_projects()


def list_worktrees(client: Client, projects: list[ProjectSummary]) -> list[WorktreeChanged]:
    return [worktree for project in projects for worktree in client.list_worktrees(project.slug)]


def list_latest_runs(
    client: Client, projects: list[ProjectSummary], limit: int
) -> list[TaskChanged]:
    runs = []
    for project in projects:
        with suppress(Invalid):  # its files have been invalid since the server started
            runs += client.list_runs(project.slug, limit)
    return sorted(runs, key=lambda run: -run.position)[:limit]


def find_agent(project: ProjectView, name: str | None) -> AgentView:
    """If `name` is `None`, return the first agent with no parents."""
    agents = project.agents
    if not agents:
        raise NotFound(f"No agent of {project.name} is approved. Run `agentui trust`.")
    if name is None:
        return next((agent for agent in agents if not agent.parents), agents[0])
    for agent in agents:
        if agent.id.casefold() == name.casefold():
            return agent
    agent_ids = ", ".join(agent.id for agent in agents)
    raise NotFound(f"{project.name} has no agent {name!r}. Its agents are: {agent_ids}.")
