"""`agentui run`: one task, with only its answer on stdout."""

import fcntl
import sys
import termios
from pathlib import Path
from typing import Any

import click

from agentui.cli.options import json_option, project_option
from agentui.cli.queries import ensure_server_environment, find_agent, open_project
from agentui.cli.terminal.prompts import is_interactive
from agentui.cli.terminal.run_result import EXIT_STOPPED, choose_display, finish_run_and_exit
from agentui.cli.terminal.sanitize import print_stderr, sanitize_text
from agentui.client import Client
from agentui.protocol.durations import parse_duration
from agentui.protocol.errors import Invalid, NotFound, TooLarge
from agentui.protocol.states import PERMISSIONS
from agentui.protocol.text import MAX_MESSAGE, validate_message
lazy from agentui.cli.task_file import read_task_file
lazy from agentui.system.resources import render_template

TEAMS = {"parallel": "software", "hierarchical": "software-leads"}
TYPES = ("feature", "bugfix", "refactor", "research")


def _validate_duration(text: str) -> str:
    parse_duration(text)
    return text


@click.command()
@click.argument("arguments", metavar="[TEXT | @FILE] [-]", nargs=-1)
@project_option
@click.option("-a", "--agent", metavar="ID", help="By default, the first one with no parents.")
@click.option("--engine", metavar="NAME", type=str.lower, help="For every agent of this run.")
@click.option("--model", metavar="NAME", help="For every agent of this run.")
@click.option("--permission", type=click.Choice(PERMISSIONS, False), help="For every agent.")
@click.option("--max-workers", metavar="N", type=click.IntRange(1), help="Turns at once.")
@click.option("--max-steps", metavar="N", type=click.IntRange(0), help="Rounds of one task.")
@click.option(
    "--timeout", metavar="TIME", type=_validate_duration, help="For the run: 90s, 15m, 1h30m."
)
@click.option("--fresh", is_flag=True, help="In new conversations, which know no earlier run.")
@click.option("--no-form", is_flag=True, help="Skip the project's opening questions.")
@click.option("--type", type=click.Choice(TYPES, False), help="Adds guidance to the task.")
@click.option(
    "--strategy",
    type=click.Choice(list(TEAMS), False),
    help="In a directory with no project: the flat team, or the one with leads.",
)
@click.option("--allow-install", is_flag=True, help="Package installs need no approval.")
@click.option(
    "--write-artifacts",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the run's artifacts there. No file is replaced.",
)
@click.option("--strict-quality-gate", is_flag=True, help="The gate's findings fail a task.")
@json_option
@click.option("-v", "--verbose", is_flag=True, help="A line on stderr for each step.")
@click.pass_context
def run(context: click.Context, /, arguments: tuple[str, ...], **parameters: Any) -> None:
    """Give an agent a task, and print its answer.

    A last argument of - adds stdin to the task: git diff | agentui run "Review this" -

    Exits with 0 if it ended well, 1 if it failed, 2 for wrong usage, 3 if it finished but an
    approval was denied, and 130 if it was stopped.
    """
    try:
        text = _read_task_text(context, arguments, parameters)
        validate_message(text)
        if parameters["type"]:
            text = render_template(
                "prompts/task_type.md", text=text, kind=parameters["type"]
            ).rstrip()
        client = context.with_resource(Client())
        ensure_server_environment(client)
        project = open_project(
            client, parameters["directory"], TEAMS[parameters["strategy"] or "parallel"]
        )
        if parameters["strategy"] and not project.team:
            raise Invalid(f"--strategy picks a built-in team, and {project.name} has its own.")
        agent = find_agent(project, parameters["agent"])
        display = choose_display(verbose=parameters["verbose"])
        root = client.send_message(project.slug, agent.id, text, _build_run_options(parameters))
    except (Invalid, NotFound, TooLarge) as error:
        raise click.UsageError(sanitize_text(str(error))) from None
    except KeyboardInterrupt:
        sys.exit(EXIT_STOPPED)
    finish_run_and_exit(
        client,
        root,
        display,
        as_json=parameters["as_json"],
        artifacts=parameters["write_artifacts"],
    )


def _read_task_text(
    context: click.Context, arguments: tuple[str, ...], parameters: dict[str, Any]
) -> str:
    if not arguments and (sys.stdin is None or sys.stdin.isatty()):
        raise Invalid("Give the task as text, as @FILE, or on stdin.")
    if not arguments or arguments[-1] == "-":
        argument_text = (
            _read_task_argument(context, arguments[:-1], parameters) if arguments[1:] else ""
        )
        return f"{argument_text}\n\n{_read_stdin()}".strip()
    if _has_pending_stdin():  # reading it could hang a job, or consume a loop's input
        print_stderr("stdin was not read. To add it to the task, end the command with -")
    return _read_task_argument(context, arguments, parameters)


def _read_stdin() -> str:
    if sys.stdin is None:
        raise Invalid("stdin is closed.")
    if len(data := sys.stdin.buffer.read(MAX_MESSAGE + 1)) > MAX_MESSAGE:
        raise TooLarge("The task is over 4 MB. Put the text in a file, and name the file.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("The text on stdin is not UTF-8.") from None


def _has_pending_stdin() -> bool:
    try:
        return not sys.stdin.isatty() and any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    except OSError, AttributeError:  # /dev/null, or closed
        return False


def _read_task_argument(
    context: click.Context, arguments: tuple[str, ...], parameters: dict[str, Any]
) -> str:
    """A file's front matter fills in the options that were not given."""
    file = Path(arguments[0][1:]).expanduser() if arguments[0].startswith("@") else None
    if not file or len(arguments) > 1 or (" " in arguments[0] and not file.is_file()):
        return " ".join(arguments)
    text, options = read_task_file(file)
    for option in context.command.params:
        if option.name in options and parameters[option.name] is None:
            value, line = options[option.name]
            try:
                parameters[option.name] = option.type.convert(value, option, context)
            except click.BadParameter as error:
                raise Invalid(f"{file}, line {line}: `{option.name}`: {error.message}") from None
    return text


def _build_run_options(parameters: dict[str, Any]) -> dict[str, Any]:
    unchanged_names = (
        "engine",
        "model",
        "permission",
        "max_workers",
        "timeout",
        "allow_install",
        "fresh",
    )
    return {name: parameters[name] for name in unchanged_names} | {
        "max_rounds": parameters["max_steps"],
        "no_form": parameters["no_form"] or not is_interactive(),
        "strict_gate": parameters["strict_quality_gate"],
    }
