"""`agentui init`: gives a directory a team that fits it."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path

import click

from agentui.cli.terminal.sanitize import sanitize_text
from agentui.protocol.errors import Conflict
from agentui.system.project_root import require_safe_root
lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.project.config.loader import PROJECT_FILE
lazy from agentui.project.importers.scanner import list_importable_paths
lazy from agentui.project.scaffolding import teams
lazy from agentui.project.scaffolding.stack_detection import Stack, detect_stack
lazy from agentui.project.snapshot import load_requested_project
lazy from agentui.project.trust.grants import list_non_default_grants
lazy from agentui.system.files import confine_path, create_files, resolve_symlinks


@click.command()
@click.option(
    "-p",
    "--project",
    "directory",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="The project's directory. By default it is the current one.",
)
@click.option("--team", metavar="NAME", help="One of --list. By default, the one that fits.")
@click.option("--engine", metavar="NAME", help="By default, the first one that is installed.")
@click.option("--list", "list_teams", is_flag=True, help="List the teams, and do nothing else.")
@click.option("-i", "--interactive", is_flag=True, help="Ask for team, engine and test command.")
@click.option("--dry-run", is_flag=True, help="Show the file, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as one JSON value.")
def init(
    directory: Path | None,
    team: str | None,
    engine: str | None,
    list_teams: bool,
    interactive: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Give a directory a team that fits its languages and tests."""
    if list_teams:
        descriptions = {
            template.name: template.description for template in teams.load_teams().values()
        }
        click.echo(json.dumps(descriptions, indent=2) if as_json else _format_team_list())
        return
    root, engine_names = (
        resolve_symlinks(directory or Path.cwd()),
        create_engine_registry(os.environ).names,
    )
    require_safe_root(root)
    if os.path.lexists(root / PROJECT_FILE):
        raise Conflict(f"{root / PROJECT_FILE} exists already, and is not replaced.")
    stack = detect_stack(root)
    _print_text(_describe_stack(root, stack), to_stderr=as_json)
    team = teams.get_team(team or teams.suggest_team(stack)).name
    engine = (engine or teams.get_default_engine()).casefold()
    if interactive:
        team, engine, stack = _prompt_for_settings(team, engine, stack, engine_names)
    text = teams.render_team_config(team, root, engine_names, engine=engine, stack=stack)
    requested = load_requested_project(root, text, engine_names)
    changes = list_non_default_grants(root, requested.grants)
    lines = [f"Team: {team}, on {requested.project.agents[0].engine}"]
    width = max(len(agent.id) for agent in requested.project.agents)
    lines += (
        f"  {agent.id:{width}}  {agent.permission:4}  {agent.role}"
        for agent in requested.project.agents
    )
    if changes:
        lines.append(
            "\n  ".join(["Beyond the defaults, for you to approve on first use:", *changes])
        )
    _print_text("\n".join(lines), to_stderr=as_json)
    if interactive and not dry_run:
        click.confirm(f"Write {PROJECT_FILE}?", default=True, abort=True, err=True)
    if not dry_run:
        with create_files({confine_path(root, PROJECT_FILE): text.encode()}):
            _print_text(
                f'Wrote {root / PROJECT_FILE}. Next: agentui run "your task"', to_stderr=as_json
            )
    elif not as_json:
        _print_text(f"\n{text}\nNothing was written.")
    if as_json:
        outcome = {"root": str(root), "team": team, "engine": engine, "stack": asdict(stack)}
        outcome |= {"files": {str(PROJECT_FILE): text}}
        click.echo(json.dumps({**outcome, "changes": changes, "written": not dry_run}, indent=2))


def _describe_stack(root: Path, stack: Stack) -> str:
    lines = [
        f"Languages: {', '.join(stack.languages) or 'none found'}",
        f"Tests: {stack.test or 'no command found'}",
        "Engines: "
        + (", ".join(teams.list_installed_engines()) or "none found; see `agentui engines`"),
    ]
    lines += (
        f"Also here: {name}. To add it: agentui import {name}"
        for name in list_importable_paths(root)
    )
    return "\n".join(lines)


def _format_team_list() -> str:
    return "\n".join(
        f"{template.name:15} {template.description}" for template in teams.load_teams().values()
    )


def _prompt_for_settings(
    team: str, engine: str, stack: Stack, engines: list[str]
) -> tuple[str, str, Stack]:
    def prompt_for_choice(label: str, choices: list[str], default: str) -> str:
        choice_type = click.Choice(choices, case_sensitive=False)
        return str(click.prompt(label, default, type=choice_type, show_choices=False, err=True))

    _print_text(f"\n{_format_team_list()}\n", to_stderr=True)
    team = prompt_for_choice("Team", list(teams.load_teams()), team)
    engine = prompt_for_choice("Engine", engines, engine)
    test = str(click.prompt("Test command, or none", stack.test or "none", err=True)).strip()
    return team, engine, replace(stack, test=None if test.casefold() in ("", "none") else test)


def _print_text(text: str, to_stderr: bool = False) -> None:
    click.echo(sanitize_text(text), err=to_stderr)
