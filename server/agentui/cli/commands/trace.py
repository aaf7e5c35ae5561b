"""`agentui trace`: a run's tasks on a timeline."""

import time
from dataclasses import asdict
from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option, task_argument
from agentui.cli.queries import (
    list_latest_runs,
    list_projects_in_scope,
)
from agentui.cli.terminal import formatting
from agentui.cli.terminal.sanitize import print_stdout
from agentui.client import Client
from agentui.protocol.errors import NotFound
from agentui.protocol.responses import Phase, TaskTree

TIMELINE_WIDTH = 24  # columns


@click.command()
@task_argument
@project_option
@json_option
def trace(task: str | None, directory: Path | None, as_json: bool) -> None:
    """Show a run's tasks on a timeline: █ running, ░ queued or waiting. By default, the latest."""
    with Client() as client:
        if task:
            run_id = client.get_task(task).run or task
        elif runs := list_latest_runs(client, list_projects_in_scope(client, directory), 1):
            run_id = runs[0].id
        else:
            raise NotFound("Nothing has run here yet.")
        root, timeline = client.get_task(run_id), client.get_timeline(run_id)
    phases = {row.task.id: row.phases for row in timeline}
    start, end = root.created, root.ended or time.time()
    rows = [["AGENT", "STATE", "TIME", "TOKENS", "TIMELINE", "ID", "TASK"]]
    for depth, node in formatting.walk_task_tree(root):
        totals = [formatting.format_elapsed(node), f"{node.usage.tokens:,}"]
        details = [
            _format_timeline(phases.get(node.id, []), start, end),
            node.id,
            node.error or node.title[:60],
        ]
        rows.append(
            [f"{'  ' * depth}{node.agent}", formatting.format_state(node), *totals, *details]
        )
    if as_json:
        print_json(_to_json(root, phases))
    else:
        print_stdout(formatting.format_table(rows))


def _to_json(task: TaskTree, phases: dict[str, list[Phase]]) -> dict[str, object]:
    children = [_to_json(child, phases) for child in task.children]
    return asdict(task) | {"children": children, "phases": phases.get(task.id, [])}


def _format_timeline(phases: list[Phase], start: float, end: float) -> str:
    cells, scale = ["·"] * TIMELINE_WIDTH, TIMELINE_WIDTH / max(end - start, 1e-6)
    for phase in sorted(phases, key=lambda phase: phase.state == "running"):
        first, last = (
            min(max(int((timestamp - start) * scale), 0), TIMELINE_WIDTH - 1)
            for timestamp in (phase.start, phase.end or end)
        )
        cells[first : last + 1] = ("█" if phase.state == "running" else "░") * (last - first + 1)
    return "".join(cells)
