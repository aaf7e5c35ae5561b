"""`agentui status`: unfinished tasks, open questions and the latest runs."""

from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option
from agentui.cli.queries import list_latest_runs, list_projects_in_scope, list_worktrees
from agentui.cli.terminal import formatting
from agentui.cli.terminal.sanitize import print_stdout, sanitize_line
from agentui.client import Client
from agentui.protocol.events import TaskChanged
from agentui.protocol.states import UNFINISHED
from agentui.protocol.text import summarize_line


@click.command()
@project_option
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=10, help="Runs to list.")
@json_option
def status(directory: Path | None, limit: int, as_json: bool) -> None:
    """Show what is running, what waits for you, and the latest runs.

    Outside any project it covers them all.
    """
    with Client() as client:
        projects = list_projects_in_scope(client, directory)
        slugs = [project.slug for project in projects]
        tasks = [task for slug in slugs for task in client.get_project(slug).tasks]
        questions = [question for question in client.list_questions() if question.project in slugs]
        worktrees = [
            worktree
            for worktree in list_worktrees(client, projects)
            if formatting.describe_unmerged_work(worktree)
        ]
        runs, url = list_latest_runs(client, projects, limit), client.address.url
    if as_json:
        report = {"projects": projects, "tasks": tasks, "questions": questions, "runs": runs}
        worktrees_json = list(map(formatting.to_worktree_json, worktrees))
        print_json({"server": url, **report, "worktrees": worktrees_json})
        return
    print_stdout(f"Server: {url}")
    for project in projects:
        print_stdout(sanitize_line(f"{project.name}: {project.error or project.root}"))
    ended = [run for run in runs if run.state not in UNFINISHED]
    for title, section_tasks in (("Unfinished", tasks), ("Latest runs", ended)):
        if section_tasks:
            table = formatting.format_table(list(map(_format_task_row, section_tasks)))
            print_stdout(f"\n{title}\n{table}")
    if questions:
        print_stdout(
            "\nWaiting for you (answer with `agentui resume`, `agentui trust`, or in the page)"
        )
        print_stdout(
            formatting.format_table(
                [
                    [question.run, question.agent or question.project, question.title]
                    for question in questions
                ]
            )
        )
    if worktrees:
        print_stdout("\nNot merged (see `agentui worktree`)")
        print_stdout(
            formatting.format_table(
                [
                    [
                        formatting.get_worktree_name(worktree),
                        formatting.describe_unmerged_work(worktree),
                    ]
                    for worktree in worktrees
                ]
            )
        )
    if not runs:
        print_stdout("Nothing has run yet.")


def _format_task_row(task: TaskChanged) -> list[str | None]:
    times = [formatting.format_timestamp(task.created), formatting.format_elapsed(task)]
    return [
        task.id,
        task.agent,
        formatting.format_state(task),
        *times,
        summarize_line(task.title, 60),
    ]
