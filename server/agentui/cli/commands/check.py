"""`agentui check`: validates a project's files, with no server."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import click

from agentui.cli.local_project import find_project_root
from agentui.cli.options import project_option
lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.project.config.loader import read_project_file
lazy from agentui.project.snapshot import load_requested_project
lazy from agentui.project.trust.grants import list_non_default_grants


@click.command()
@project_option
@click.option("--json", "as_json", is_flag=True, help="Print the project as one JSON value.")
def check(directory: Path | None, as_json: bool) -> None:
    """Validate a project's files and list its agents."""
    root = find_project_root(directory)
    requested = load_requested_project(
        root, read_project_file(root), create_engine_registry(os.environ).names
    )
    project = requested.restrict_to(requested.grants)
    changes = list_non_default_grants(root, requested.grants)
    if as_json:
        report = asdict(project)
        report["changes"] = changes
        del report["hooks_approved"]  # only a server knows
        for agent in report["agents"]:
            del agent["instructions"], agent["skill_texts"]
        report["rules"] = [rule.name for rule in project.rules]
        click.echo(json.dumps(report, default=str, indent=2))
        return
    for warning in project.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"{project.name} ({project.slug}) is valid.")
    width = max(len(agent.id) for agent in project.agents)
    for member in project.agents:
        parents = f"  under {', '.join(member.parents)}" if member.parents else ""
        line = f"  {member.id:{width}}  {member.engine:8}  {member.permission:4}{parents}"
        click.echo(line.rstrip())
    if changes:
        click.echo("\n  ".join(["Beyond the defaults:", *changes]))
