"""`agentui agents`: lists a project's agents, or describes one."""

from dataclasses import asdict
from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option
from agentui.cli.queries import find_agent, open_project
from agentui.cli.terminal import formatting
from agentui.cli.terminal.sanitize import print_stdout
from agentui.client import Client


@click.command()
@click.argument("id", required=False)
@project_option
@json_option
def agents(id: str | None, directory: Path | None, as_json: bool) -> None:
    """List the project's agents, or describe one."""
    with Client() as client:
        project = open_project(client, directory)
    if id is None:
        keys = ["id", "status", "engine", "model", "permission", "parents", "role"]
        keys = [key for key in keys if any(getattr(agent, key) for agent in project.agents)]
        rows = [[_format_value(getattr(agent, key)) for key in keys] for agent in project.agents]
        if as_json:
            print_json(project.agents)
        else:
            print_stdout(formatting.format_table([[key.upper() for key in keys], *rows]))
        return
    agent = find_agent(project, id)
    workers = [edge.child for edge in project.edges if edge.parent == agent.id]
    fields = asdict(agent) | {"workers": workers}
    rows = [
        [key, _format_value(value)]
        for key, value in fields.items()
        if value and key != "configured"
    ]
    if as_json:
        print_json(fields)
    else:
        print_stdout(formatting.format_table(rows, crop=False))


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key} {item}" for key, item in value.items() if item]
    if value is True:
        return "yes"
    return ", ".join(value) if isinstance(value, list) else str(value or "")
