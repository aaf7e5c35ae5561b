"""`agentui worktree`: the work that isolated agents have not had merged."""

from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option
from agentui.cli.queries import list_projects_in_scope, list_worktrees
from agentui.cli.terminal import formatting
from agentui.cli.terminal.prompts import colorize_diff, discard_type_ahead, is_interactive
from agentui.cli.terminal.sanitize import print_stdout
from agentui.client import Client
from agentui.protocol.errors import NotFound


@click.group()
def worktree() -> None:
    """Review, merge or discard an agent's worktree. NAME is as `list` shows it."""


@worktree.command("list")
@project_option
@json_option
def list_command(directory: Path | None, as_json: bool) -> None:
    """List the worktrees. Outside any project, those of them all."""
    with Client() as client:
        worktrees = list_worktrees(client, list_projects_in_scope(client, directory))
    if as_json:
        print_json(list(map(formatting.to_worktree_json, worktrees)))
    elif worktrees:
        rows = [
            [formatting.get_worktree_name(worktree), worktree.state, worktree.files, worktree.path]
            for worktree in worktrees
        ]
        print_stdout(formatting.format_table([["NAME", "STATE", "FILES", "DIRECTORY"], *rows]))
    else:
        print_stdout("No worktrees.")


@worktree.command()
@click.argument("name")
def diff(name: str) -> None:
    """Show what merging it would bring."""
    with Client() as client:
        click.echo(colorize_diff(client.get_worktree_diff(_find_worktree_id(client, name))))


@worktree.command()
@click.argument("name")
def merge(name: str) -> None:
    """Put its work into your files, uncommitted. With a conflict, nothing changes."""
    with Client() as client:
        client.merge_worktree(_find_worktree_id(client, name))
    print_stdout(f"Merged {name} into your files. Nothing was committed.")


@worktree.command()
@click.argument("name")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def discard(name: str, yes: bool) -> None:
    """Delete it and its branch, with all that was not merged."""
    with Client() as client:
        worktree_id = _find_worktree_id(client, name)
        if not (yes or is_interactive()):
            raise click.UsageError("That cannot be undone. Add --yes to confirm.")
        if not yes:
            discard_type_ahead()
            click.confirm(f"Delete {name} and its work permanently?", abort=True, err=True)
        client.discard_worktree(worktree_id)
    print_stdout(f"Discarded {name}.")


def _find_worktree_id(client: Client, name: str) -> str:
    for worktree in list_worktrees(client, client.list_projects()):
        if name in (formatting.get_worktree_name(worktree), worktree.branch, worktree.id):
            return worktree.id
    raise NotFound(f"There is no worktree {name[:80]!r}. `agentui worktree list` names them.")
