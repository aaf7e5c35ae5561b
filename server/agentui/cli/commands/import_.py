"""`agentui import`: makes a team of agent files that were written for other tools."""

import json
import os
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from agentui.cli.options import project_option
from agentui.cli.terminal.sanitize import sanitize_text
from agentui.system.project_root import find_root, require_safe_root
lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.project.config.loader import PROJECT_FILE
lazy from agentui.project.importers.plan import ImportReport, plan_import
lazy from agentui.sharing.unpack import is_package, unpack_package
lazy from agentui.system.files import resolve_symlinks


@click.command("import")
@click.argument("path", type=click.Path())
@project_option
@click.option("--engine", metavar="NAME", help="Run them all on this engine.")
@click.option("--force", is_flag=True, help="Replace a package's files that you have edited.")
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON value.")
def import_files(
    path: str, directory: Path | None, engine: str | None, force: bool, dry_run: bool, as_json: bool
) -> None:
    """Make a team of agent files written for other tools.

    PATH is a project, its .claude, .agent, .windsurf or .aiyo directory, a directory of agent
    files, or one file. The files stay where they are, and remain the source. It may also be a team
    that `agentui pack` made, as npm:NAME[@VERSION] or a .tgz, which is kept in .agentui/teams.
    """
    root = find_root(directory)
    require_safe_root(root)
    engines = create_engine_registry(os.environ)
    engine = engine and engine.casefold()
    create_plan = partial(
        plan_import,
        root=root,
        engines=engines.names,
        can_enforce_tools=engines.can_enforce_tools,
        engine=engine,
    )
    if from_package := is_package(path):
        plan = unpack_package(path, root, create_plan, force=force, dry_run=dry_run)
    else:
        plan = create_plan(resolve_symlinks(path))
    if not dry_run:
        plan.write()
    if as_json:
        click.echo(json.dumps(asdict(plan.report), indent=2))
        return
    click.echo(sanitize_text("\n".join(_format_report(plan.report))))
    if dry_run or plan.after == plan.before:
        updated = from_package and not dry_run
        click.echo("The package's files were updated." if updated else "Nothing was written.")
    elif plan.report.new:
        click.echo(sanitize_text(f'Wrote {root / PROJECT_FILE}. Next: agentui run "your task"'))
    else:
        click.echo(
            sanitize_text(f"Added them to {root / PROJECT_FILE}. Approve them: agentui trust")
        )


def _format_report(report: ImportReport) -> list[str]:
    lines = [f"Agents under {report.orchestrator}: {len(report.agents)}"]
    width = max((len(agent.id) for agent in report.agents), default=0)
    for agent in report.agents:
        tools = "all tools" if agent.tools is None else ", ".join(agent.tools) or "no tools"
        lines.append(f"  {agent.id:{width}}  {agent.engine:8}  {agent.permission:4}  {tools}")
        lines += (f"    {agent.file}: {note}" for note in agent.notes)
    for label, prefix, items in (
        ("Skills", "", report.skills),
        ("Workflows", "/", report.workflows),
        ("Rules", "", report.rules),
    ):
        if items:
            lines.append(f"{label}: {', '.join(prefix + item.name for item in items)}")
    if report.skipped:
        lines.append(f"Skipped: {len(report.skipped)}")
        lines += (f"  {skipped.file}: {skipped.reason}" for skipped in report.skipped)
    return lines + [f"Warning: {warning}" for warning in report.warnings]
