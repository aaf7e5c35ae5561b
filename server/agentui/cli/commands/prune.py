"""`agentui prune`: deletes old history, with or without a running server."""

import asyncio

import click

from agentui.cli.options import json_option, print_json
from agentui.client import Client
from agentui.protocol.errors import NotFound
from agentui.protocol.responses import PruneResult
from agentui.system.state_directory import StateDirectory
lazy from agentui.core.reporting import retention
lazy from agentui.store.store import Store


@click.command()
@click.option(
    "--keep-days",
    type=click.IntRange(0, 36_500),
    required=True,
    metavar="DAYS",
    help="Keep the runs that ended within that many days.",
)
@click.option("--dry-run", is_flag=True, help="Only count what would be deleted.")
@json_option
def prune(keep_days: int, dry_run: bool, as_json: bool) -> None:
    """Delete old runs, with their transcripts and logs, in every project.

    A run stays if it is unfinished or was interrupted, or has an unread result or a worktree.
    """
    home = StateDirectory.locate()
    if home.is_locked():
        with Client() as client:
            result = client.prune_history(keep_days, dry_run=dry_run)
    else:  # a server started for this would start the queued tasks
        with home.acquire_lock():
            result = asyncio.run(_prune_without_server(home, keep_days, dry_run))
    counts = f"{_format_count(result.runs, 'run')} ({_format_count(result.tasks, 'task')})"
    size = f"The database is {result.size / 1e6:,.1f} MB."
    if as_json:
        print_json(result)
    elif dry_run:
        click.echo(f"This would delete {counts}. {size}")
    else:
        click.echo(f"Deleted {counts} and freed {result.freed / 1e6:,.1f} MB. {size}")


async def _prune_without_server(home: StateDirectory, keep_days: int, dry_run: bool) -> PruneResult:
    database = home.path / "agentui.db"
    if not database.exists():
        raise NotFound(f"There is nothing to prune: {database} does not exist.")
    async with Store.open(database) as store:
        return await retention.prune_history(store, asyncio.Lock(), keep_days, dry_run=dry_run)


def _format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
