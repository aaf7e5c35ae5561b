"""`agentui stop`: stops a task, or every run of a project."""

from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option, task_argument
from agentui.cli.queries import list_directory_projects
from agentui.cli.terminal import formatting
from agentui.cli.terminal.sanitize import print_stdout, sanitize_line
from agentui.client import Client


@click.command()
@task_argument
@project_option
@json_option
def stop(task: str | None, directory: Path | None, as_json: bool) -> None:
    """Stop a task with its workers, or by default every run of the project."""
    with Client() as client:
        task_ids = [task] if task else []
        for project in [] if task else list_directory_projects(client, directory):
            tasks = client.get_project(project.slug).tasks
            # Latest first, or a queued one would start as the one before it stops.
            task_ids += [root.id for root in reversed(tasks) if not root.parent]
        stopped = [client.stop_task(id) for id in task_ids]
    if as_json:
        print_json(stopped)
        return
    for tree in stopped:
        state = formatting.format_state(tree)
        print_stdout(sanitize_line(f"{tree.id} {tree.agent} {state}: {tree.title}"))
    if not stopped:
        print_stdout("Nothing is running here.")
