"""`agentui schedule`: makes, lists and controls schedules."""

from datetime import datetime
from pathlib import Path

import click

from agentui.cli.options import json_option, print_json, project_option
from agentui.cli.queries import (
    ensure_server_environment,
    find_agent,
    list_directory_projects,
    open_project,
)
from agentui.cli.terminal.formatting import format_table
from agentui.cli.terminal.sanitize import print_stderr, print_stdout
from agentui.client import Client
from agentui.protocol.responses import ScheduleView

TIME_FORMAT = "%a %d %b %Y, %H:%M"


@click.group()
def schedule() -> None:
    """Run agents later or repeatedly."""


@schedule.command()
@click.argument("prompt", metavar="TEXT")
@project_option
@click.option("-a", "--agent", metavar="ID", help="By default, the first one without parents.")
@click.option("--every", metavar="30m", help="Repeat at this interval.")
@click.option("--in", "delay", metavar="2h", help="Run once, after this long.")
@click.option("--cron", metavar="LINE", help="Such as '0 9 * * 1-5'.")
@click.option("--timezone", metavar="ZONE", help="Of the cron line. By default, the server's.")
@click.option("--until", type=click.Choice(["goal"]), help="Repeat until the goal is met.")
@click.option("--max", type=int, help="End after this many runs.")
@click.option("--precondition", metavar="COMMAND", help="Skip a run unless this succeeds.")
@json_option
def add(
    directory: Path | None,
    agent: str | None,
    prompt: str,
    precondition: str | None,
    as_json: bool,
    **timing: str | int | None,
) -> None:
    """Make a schedule."""
    timing["in"] = timing.pop("delay")
    if sum(timing[key] is not None for key in ("every", "in", "cron")) != 1:
        raise click.UsageError("Give one of --every 30m, --in 2h and --cron '0 9 * * 1-5'.")
    with Client() as client:
        ensure_server_environment(client)
        project = open_project(client, directory)
        agent_id = find_agent(project, agent).id
        created = client.add_schedule(project.slug, agent_id, prompt, timing, precondition)
    if as_json:
        print_json(created)
    else:
        print_stdout(_format_schedule(created))


@schedule.command("list")
@click.option("-p", "--project", "directory", metavar="DIR", type=click.Path(path_type=Path))
@json_option
def list_schedules(directory: Path | None, as_json: bool) -> None:
    """List the schedules of every project, or of one."""
    with Client() as client:
        schedules = client.list_schedules()
        if directory:
            slugs = {project.slug for project in list_directory_projects(client, directory)}
            schedules = [view for view in schedules if view.project in slugs]
        if not client.get_scheduler().enabled:
            print_stderr("Schedules are switched off. `agentui schedule on` switches them on.")
    if as_json:
        print_json(schedules)
    else:
        print_stdout("\n".join(map(_format_schedule, schedules)) or "No schedules.")


@schedule.command()
@click.argument("id")
@json_option
def history(id: str, as_json: bool) -> None:
    """List a schedule's latest runs."""
    with Client() as client:
        runs = client.list_schedule_runs(id)
    if as_json:
        print_json(runs)
    else:
        rows = [
            (
                f"{datetime.fromtimestamp(entry.at):{TIME_FORMAT}}",
                entry.task,
                entry.state,
                entry.text,
            )
            for entry in runs
        ]
        print_stdout(
            format_table([("When", "Task", "State", "Result"), *rows]) if rows else "No runs yet."
        )


@schedule.command()
@click.argument("id")
def run(id: str) -> None:
    """Start a run now."""
    with Client() as client:
        task = client.run_schedule(id).id
    print_stdout(f"Started task {task}. `agentui schedule history {id}` shows how it ends.")


@schedule.command()
@click.argument("id")
def pause(id: str) -> None:
    """Pause a schedule."""
    with Client() as client:
        print_stdout(_format_schedule(client.pause_schedule(id)))


@schedule.command()
@click.argument("id")
def resume(id: str) -> None:
    """Resume a paused schedule."""
    with Client() as client:
        print_stdout(_format_schedule(client.resume_schedule(id)))


@schedule.command()
@click.argument("id")
def delete(id: str) -> None:
    """Delete a schedule. A run in progress continues."""
    with Client() as client:
        client.delete_schedule(id)
    print_stdout(f"Deleted {id}.")


@schedule.command()
def on() -> None:
    """Switch all schedules on."""
    _set_scheduler_enabled(enabled=True)


@schedule.command()
def off() -> None:
    """Switch all schedules off."""
    _set_scheduler_enabled(enabled=False)


def _set_scheduler_enabled(*, enabled: bool) -> None:
    with Client() as client:
        client.set_scheduler_enabled(enabled=enabled)
    print_stdout(f"Schedules are switched {'on' if enabled else 'off'}.")


def _format_schedule(view: ScheduleView) -> str:
    heading = f"{view.id}  {view.state:6}  {view.project}/{view.agent}  {view.title}"
    next_runs = (
        [] if view.note else view.next_runs[:1]
    )  # a note explains why that time does not apply
    details = [
        view.when,
        view.precondition and f"Only if: {view.precondition}",
        *(
            f"Next: {datetime.fromisoformat(timestamp):{TIME_FORMAT} %:z}"
            for timestamp in next_runs
        ),
        view.note,
    ]
    return "\n          ".join([heading, *filter(None, details)])
