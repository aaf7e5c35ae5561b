"""`agentui serve`: the server, in the foreground."""

import asyncio
import json
import os
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import click

from agentui.protocol.errors import Conflict
from agentui.protocol.masking import register_secrets
from agentui.system import environment
from agentui.system.signals import stop_on_signals
from agentui.system.state_directory import ServerAddress, StateDirectory
lazy from agentui.app import App
lazy from agentui.cli.commands.open import open_in_browser
lazy from agentui.client import Client
lazy from agentui.monitoring import logs
lazy from agentui.monitoring.subscriber import subscribe_monitors
lazy from agentui.tools.redaction import list_secret_values
lazy from agentui.web import server
lazy from agentui.web.app import create_app


def _load_env_file(context: click.Context, option: click.Parameter, file: Path | None) -> None:
    if file:
        os.environ.update(environment.read_env_file(file))


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=5174,
    show_default=True,
    metavar="PORT",
    help="0 picks a free one.",
)
@click.option(
    "--registry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The list of projects.  [default: registry.yaml in the checkout or the state directory]",
)
@click.option("--no-browser", is_flag=True, help="Only print the sign-in link.")
@click.option("--no-link", is_flag=True, help="Never print it, since the output goes to a log.")
@click.option(
    "--env-file",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_load_env_file,
    is_eager=True,  # other options read variables
    expose_value=False,
    help="Variables for the server and its agents, as NAME=value lines.",
)
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    envvar="AGENTUI_LOG_FORMAT",
    show_envvar=True,
    help="json logs each task, turn and question too, and never a prompt or the token.",
)
@click.option("--background", is_flag=True, hidden=True)  # as `client/launcher.py` starts it
def serve(
    port: int,
    registry: Path | None,
    no_browser: bool,
    no_link: bool,
    log_format: str,
    background: bool,
) -> None:
    """Start the server on 127.0.0.1."""
    if json_log := log_format == "json":
        logs.enable_json_logging()
    else:
        logs.mask_text_logs()
    link = not (no_link or (json_log and not sys.stdout.isatty()))  # a log would keep the token
    home = StateDirectory.locate()
    registry = registry or (home.get_last_registry() if background else home.get_default_registry())
    with ExitStack() as stack:
        try:
            replacing = not background and _retire_background_server(home)
            stack.enter_context(
                home.acquire_lock(20, link=link) if replacing else home.acquire_lock(link=link)
            )
        except Conflict:
            if background:  # another command started a server first
                return
            raise
        server.limit_startup_collections()
        asyncio.run(
            _run_server(
                home,
                registry.absolute(),
                port,
                browser=not no_browser,
                background=background,
                json_log=json_log,
                link=link,
            )
        )


def _retire_background_server(home: StateDirectory) -> bool:
    """Whether an idle server that a command had started is now shutting down."""
    address = home.find_running_server()
    if not (address and address.background):
        return False

    with Client(address) as client:
        return client.retire_server()


async def _run_server(
    home: StateDirectory,
    registry: Path,
    port: int,
    *,
    browser: bool,
    background: bool,
    json_log: bool,
    link: bool,
) -> None:
    token = home.load_token()
    register_secrets([token, *list_secret_values(os.environ.items())])
    stop = stop_on_signals()
    # The port comes first, since opening the app starts the queued tasks.
    with server.create_listener(port) as listener:
        async with (
            App.open(home=home.path, registry=registry) as app,
            subscribe_monitors(app.store, json_log=json_log),
        ):
            web = create_app(app, token, stop if background else None)
            url = f"http://{server.HOST}:{listener.getsockname()[1]}"
            address = ServerAddress(
                url, token, os.getpid(), background, home.compute_environment_digest()
            )
            home.save_registry_path(registry)
            home.write_address(address)
            if link:
                click.echo(
                    f"AgentUI is running. Ctrl-C stops it. Sign in at:\n\n  {address.link}\n"
                )
            elif json_log:
                click.echo(json.dumps({"message": "listening", "url": url}))
            else:
                click.echo(f"AgentUI is running at {url}. `agentui open` prints the sign-in link.")
            if browser:  # some browsers return only when they are closed
                threading.Thread(target=open_in_browser, args=(home, address), daemon=True).start()
            await server.serve_until_stopped(web, listener, stop)
