"""`agentui mcp`."""

from pathlib import Path

import click

from agentui.cli.options import project_option
lazy from agentui.mcp.server import create_server
lazy from agentui.mcp.services import create_services_server


@click.command()
@project_option
@click.option("--services", is_flag=True, help="Serve Jira, Confluence and Gerrit instead.")
def mcp(directory: Path | None, services: bool) -> None:
    """Serve the project's agents as MCP tools, on stdin and stdout."""
    (create_services_server() if services else create_server(directory)).run()
