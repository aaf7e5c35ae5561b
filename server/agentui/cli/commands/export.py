"""`agentui export`."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import click

from agentui.cli.local_project import find_project_root, load_local_project
from agentui.cli.options import project_option
from agentui.cli.terminal.sanitize import print_stderr, sanitize_line
lazy from agentui.sharing.export import export_project

_HOOK_FILES = (".mcp.json", ".cursor/mcp.json")


@click.command()
@click.argument("editor", type=click.Choice(["cursor", "windsurf", "roo", "claude"], False))
@project_option
@click.option("--force", is_flag=True, help="Replace files that you wrote or edited, too.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON value.")
def export(editor: str, directory: Path | None, force: bool, dry_run: bool, as_json: bool) -> None:
    """Write the team's agents, rules, commands, skills and MCP entry in an editor's format."""
    project = load_local_project(find_project_root(directory))
    outcome = export_project(project, editor, force=force, dry_run=dry_run)
    outcome.notes += project.warnings
    for path in set(_HOOK_FILES).intersection(outcome.written):
        outcome.notes.append(f"Agents' CLIs read {path} too. To approve it: agentui trust")
    if outcome.written and not shutil.which("agentui"):
        outcome.notes.append("The MCP entry runs `agentui`, so put that in the editor's PATH.")
    if as_json:
        click.echo(json.dumps(asdict(outcome), indent=2))
        return
    wrote, removed = ("Would write", "Would remove") if dry_run else ("Wrote", "Removed")
    for line in (
        *(f"{wrote} {path}" for path in outcome.written),
        *(f"{removed} {path}" for path in outcome.removed),
        *(f"Skipped {path}: {reason}" for path, reason in outcome.skipped.items()),
    ):
        click.echo(sanitize_line(line))
    if outcome.unchanged:
        click.echo(f"Up to date: {len(outcome.unchanged)}")
    for line in outcome.notes:
        print_stderr(sanitize_line(f"Note: {line}"))
    if outcome.skipped and not force:
        print_stderr(
            "--force replaces those files. In a file of servers or modes it keeps your entries."
        )
