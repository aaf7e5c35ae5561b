"""The options and arguments that commands share."""

import json
from pathlib import Path
lazy from dataclasses import asdict

import click

project_option = click.option(
    "-p",
    "--project",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The project's directory. By default it is found upward from the current one.",
)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def _parse_task_id(text: str) -> str:
    """Reject an empty id, as from an unset variable, which would otherwise select every task."""
    if not (text.isascii() and text.isalnum()):
        raise ValueError(f"{text[:80]!r} is not a task's id. `agentui status` lists them.")
    return text


task_argument = click.argument("task", required=False, type=_parse_task_id)


def print_json(value: object) -> None:
    """`value` can contain dataclasses."""
    click.echo(json.dumps(value, indent=2, default=asdict))
