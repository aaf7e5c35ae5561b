"""`agentui usage`: tokens, cost and usage limits."""

import time
from dataclasses import asdict
from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option
from agentui.cli.queries import (
    list_projects_in_scope,
)
from agentui.cli.terminal import formatting
from agentui.cli.terminal.sanitize import print_stdout
from agentui.client import Client
from agentui.protocol.events import Window
from agentui.protocol.responses import Grouping


@click.command()
@project_option
@click.option("--by", type=click.Choice(["day", "agent", "engine"]), default="day")
@click.option("--days", type=click.IntRange(1, 36_500), default=30, show_default=True)
@json_option
def usage(directory: Path | None, by: Grouping, days: int, as_json: bool) -> None:
    """Show tokens, cost and each plan's limits: of all projects, or with -p of one."""
    with Client() as client:
        slugs = (
            [project.slug for project in list_projects_in_scope(client, directory)]
            if directory
            else [None]
        )
        totals = [
            (slug, total) for slug in slugs for total in client.list_usage_totals(slug, by, days)
        ]
        limits = client.list_limits()
    if as_json:
        totals_json = [asdict(total) | {"project": slug} for slug, total in totals]
        print_json({"totals": totals_json, "limits": limits})
        return
    rows = [[by.upper(), "TURNS", "IN", "CACHED", "OUT", "COST AT API PRICES"]]
    for _, total in totals:
        tokens = total.usage
        uncached_input, cost = tokens.input + tokens.cache_write, tokens.cost
        counts = [
            f"{count:,}"
            for count in (total.turns, uncached_input, tokens.cache_read, tokens.output)
        ]
        rows.append([total.key, *counts, "" if cost is None else f"${cost:.2f}"])
    print_stdout(
        formatting.format_table(rows) if totals else f"Nothing has run in the last {days} days."
    )
    for engine_limits in limits:
        for window in engine_limits.windows:
            print_stdout(f"{engine_limits.engine}: {_format_window(window)}")


def _format_window(window: Window) -> str:
    name = "weekly window" if window.minutes == 10080 else f"{window.minutes / 60:g}-hour window"
    if window.resets and window.resets < time.time():
        return f"its {name} has reset"
    reset_time = f", resets {formatting.format_timestamp(window.resets)}" if window.resets else ""
    return f"{window.used:.0f}% of its {name}{reset_time}"
