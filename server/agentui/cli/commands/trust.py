"""`agentui trust`: approves the permissions that a project requests."""

from pathlib import Path

import click

from agentui.cli.options import project_option
from agentui.cli.queries import list_directory_projects
from agentui.cli.terminal import prompts
from agentui.cli.terminal.sanitize import print_stdout
from agentui.client import Client, Untrusted
from agentui.system.project_root import find_root


@click.command()
@project_option
@click.option("-y", "--yes", is_flag=True, help="Approve what is shown without asking.")
def trust(directory: Path | None, yes: bool) -> None:
    """Show what a project asks for beyond what it has been given, and approve it."""
    with Client() as client:
        root = find_root(directory)
        teams = [project.team for project in list_directory_projects(client, root) if project.team]
        for team in teams or ["software"]:
            if not (changes := client.open_project(root, team).changes):
                continue
            if yes or not prompts.is_interactive():
                prompts.show_changes(root, changes)
            if not (yes or prompts.confirm_trust(root, changes)):
                raise Untrusted("Nothing was approved. --yes approves without asking.")
            client.open_project(root, team, approve=changes)
    print_stdout(f"All that {root} asks for is approved.")
