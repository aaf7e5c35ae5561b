"""`agentui chat`: an interactive conversation with an agent."""

import os
import sys
from pathlib import Path

import click
from rich.console import Console

from agentui.cli.chat.loop import ChatLoop
from agentui.cli.chat.session import ChatSession
from agentui.cli.options import project_option
from agentui.cli.queries import ensure_server_environment, open_project
from agentui.cli.terminal.sanitize import print_stdout
from agentui.client import Client


@click.command()
@project_option
@click.option("-a", "--agent", metavar="ID", help="By default, the first one with no parents.")
@click.option("--plain", is_flag=True, help="No colour, redrawing or line editing.")
def chat(directory: Path | None, agent: str | None, plain: bool) -> None:
    """Talk to an agent. Ctrl-C stops its work, Ctrl-D leaves, and /help lists the commands."""
    is_capable_terminal = (
        sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    )
    with Client() as client:
        ensure_server_environment(client)
        session = ChatSession(client, open_project(client, directory), agent)
        print_stdout(
            f"{session.project.name}: {session.format_status_bar()}. /help lists the commands."
        )
        ChatLoop(session, Console() if is_capable_terminal and not plain else None).run()
