"""`agentui skill add | remove | list`."""

import json
import os
from pathlib import Path

import click

from agentui.cli.local_project import find_project_root, load_local_project
from agentui.cli.options import project_option
from agentui.cli.terminal.prompts import discard_type_ahead
from agentui.cli.terminal.sanitize import sanitize_line
from agentui.protocol.errors import Conflict, Invalid, NotFound
from agentui.system.project_root import find_root
lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.project.config import edits
lazy from agentui.project.config.loader import PROJECT_FILE
lazy from agentui.project.instructions.skills import find_skills, list_skill_files, read_skill
lazy from agentui.project.writer import change_project
lazy from agentui.sharing import install_manifest
lazy from agentui.sharing.file_tree import remove_directory
lazy from agentui.sharing.install import (
    SkillCandidate,
    get_skills_directory,
    list_candidates,
    to_directory_name,
)
lazy from agentui.sharing.sources import fetch_source

_global_option = click.option(
    "-g", "--global", "is_global", is_flag=True, help="Your own skills, for every project."
)


@click.group()
def skill() -> None:
    """Install, remove and list skills."""


@skill.command()
@click.argument("source")
@click.option("-s", "--skill", "names", metavar="NAME", multiple=True, help="Only this skill.")
@click.option("-a", "--agent", "agents", metavar="ID", multiple=True, help="Give it to this agent.")
@project_option
@_global_option
@click.option("-y", "--yes", is_flag=True, help="Accept what it asks for.")
@click.option("--force", is_flag=True, help="Replace a skill that you wrote or edited.")
def add(
    source: str,
    names: tuple[str, ...],
    agents: tuple[str, ...],
    directory: Path | None,
    is_global: bool,
    yes: bool,
    force: bool,
) -> None:
    """Install the skills in SOURCE: a directory, a .tgz, a git URL[#REF] or npm:NAME[@VERSION]."""
    root = find_project_root(directory) if agents else find_root(directory)
    target_agents = list(map(load_local_project(root).get_agent, agents)) if agents else []
    skills_directory = get_skills_directory(None if is_global else root)
    with fetch_source(source) as fetched:
        candidates, skipped = list_candidates(fetched, names)
    for reason in skipped:
        click.echo(sanitize_line(f"Skipped {reason}"), err=True)
    pending = {}
    for candidate in candidates:
        if install_manifest.matches_tree(
            target := skills_directory / to_directory_name(candidate.name), candidate.tree
        ):
            click.echo(f"{candidate.name} is installed already.")
            continue
        if not force:
            install_manifest.require_unmodified(target, "replace")
        _print_candidate(candidate, target)
        pending[target] = candidate
    if not yes and any(candidate.requested_access for candidate in pending.values()):
        _confirm_install()
    for target, candidate in pending.items():
        install_manifest.write_with_manifest(target, candidate.tree, fetched.origin)
        click.echo(sanitize_line(f"Installed {candidate.name} in {target}."))
    if target_agents:

        def assign_skills(data: edits.Data) -> None:
            for agent in target_agents:
                skills = dict.fromkeys(
                    [*agent.skills, *(candidate.name for candidate in candidates)]
                )
                edits.update_agent(data, agent.id, {"skills": list(skills)})

        change_project(root, create_engine_registry(os.environ).names, assign_skills, {})
        click.echo(f"Given to {', '.join(agent.id for agent in target_agents)}.")
    elif pending:
        click.echo("An agent gets a skill once its `skills` lists it. --agent ID does that.")


def _print_candidate(candidate: SkillCandidate, target: Path) -> None:
    click.echo(sanitize_line(f"{candidate.name}: {candidate.description[:300]}".removesuffix(": ")))
    replaced = (
        [f"Replaces the one from {origin}"]
        if (origin := install_manifest.read_origin(target))
        else []
    )
    for line in [*replaced, *candidate.requested_access]:
        click.echo(f"  {sanitize_line(line)}")


def _confirm_install() -> None:
    discard_type_ahead()
    try:
        if click.confirm("Install? Agents keep the permissions that they have"):
            return
    except click.Abort:
        click.echo()
    raise Conflict("Nothing was installed. To accept without being asked, add --yes.")


@skill.command()
@click.argument("name")
@project_option
@_global_option
@click.option("--force", is_flag=True, help="Remove a skill that you wrote or edited.")
def remove(name: str, directory: Path | None, is_global: bool, force: bool) -> None:
    """Remove an installed skill."""
    root, requested_name = find_root(directory), to_directory_name(name)
    skills_directory = get_skills_directory(None if is_global else root)
    for file in (
        file for file in list_skill_files(skills_directory) if file.parent != skills_directory
    ):
        try:
            directory_names = {
                to_directory_name(file.parent.name),
                to_directory_name(read_skill(file).name),
            }
        except Invalid:
            directory_names = {to_directory_name(file.parent.name)}
        if requested_name in directory_names:
            break
    else:
        raise NotFound(
            f"{skills_directory} has no skill {name!r}. `agentui skill list` says where each is."
        )
    if not force:
        install_manifest.require_unmodified(file.parent, "remove")
    remove_directory(file.parent)
    click.echo(sanitize_line(f"Removed {file.parent}."))
    if agent_ids := _map_skills_to_agents(root).get(requested_name):
        click.echo(f"It is still in the `skills` of {', '.join(agent_ids)}.", err=True)


@skill.command("list")
@project_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
def list_skills(directory: Path | None, as_json: bool) -> None:
    """List the project's skills and your own, and which agents have each."""
    root = find_root(directory)
    project = load_local_project(root) if (root / PROJECT_FILE).exists() else None
    agents_by_skill = _map_skills_to_agents(root)
    skills = sorted(find_skills(root, root, project.imports if project else ()).items())
    rows = [
        {
            "name": name,
            "description": installed.description,
            "folder": str(installed.directory),
            "origin": install_manifest.read_origin(installed.directory),
            "agents": agents_by_skill.get(to_directory_name(name), []),
        }
        for name, installed in skills
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    for row, (name, installed) in zip(rows, skills, strict=True):
        click.echo(sanitize_line(f"{name}: {installed.description[:200]}".removesuffix(": ")))
        origin = f", from {row['origin']}" if row["origin"] else ""
        click.echo("  " + sanitize_line(f"In {installed.directory}{origin}"))
        if agents := agents_by_skill.get(to_directory_name(name)):
            click.echo(f"  Used by {', '.join(agents)}")
    if not rows:
        click.echo("No skills. Install one with `agentui skill add SOURCE`.")


def _map_skills_to_agents(root: Path) -> dict[str, list[str]]:
    agents_by_skill: dict[str, list[str]] = {}
    for agent in load_local_project(root).agents if (root / PROJECT_FILE).exists() else ():
        for name in agent.skills:
            agents_by_skill.setdefault(to_directory_name(name), []).append(agent.id)
    return agents_by_skill
