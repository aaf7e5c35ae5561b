"""`agentui resume`: resumes a task, and monitors its run."""

from pathlib import Path

import click

from agentui.cli.options import json_option, project_option, task_argument
from agentui.cli.queries import ensure_server_environment, list_directory_projects, list_latest_runs
from agentui.cli.terminal.run_result import choose_display, finish_run_and_exit
from agentui.client import Client
from agentui.protocol.errors import NotFound
from agentui.protocol.states import RESUMABLE, UNFINISHED


@click.command()
@task_argument
@project_option
@json_option
@click.option("-v", "--verbose", is_flag=True, help="A line on stderr for each step.")
def resume(task: str | None, directory: Path | None, as_json: bool, verbose: bool) -> None:
    """Resume a task that failed, was stopped or was interrupted, and follow its run.

    By default that is the project's latest run. One that is still running is only followed.
    """
    with Client() as client:
        ensure_server_environment(client)
        if task is None:
            projects = list_directory_projects(client, directory)
            if not (runs := list_latest_runs(client, projects, 1)):
                errors = (project.error for project in projects if project.error)
                raise NotFound(next(errors, "No run is known here. Name a task, or use -p DIR."))
            if runs[0].state not in RESUMABLE | UNFINISHED:
                raise NotFound("The latest run needs no resuming. `agentui status` lists others.")
            task = runs[0].id
        display = choose_display(verbose=verbose)
        target = client.get_task(task)
        if target.state not in UNFINISHED or target.until or target.reason == "held":
            client.resume_task(task)
        root = client.get_task(target.run or target.id)
        finish_run_and_exit(client, root, display, as_json=as_json)
