"""`agentui open`: signs a browser in to the running server."""

import os
import sys
import webbrowser

import click

from agentui.protocol.errors import NotFound
from agentui.system.files import write_atomic
from agentui.system.resources import render_template
from agentui.system.state_directory import ServerAddress, StateDirectory


@click.command("open")
def open_page() -> None:
    """Print the sign-in link and open it in a browser."""
    home = StateDirectory.locate()
    address = home.find_running_server()
    if not address:
        raise NotFound(f"No server is running for {home.path}. Start one with `agentui serve`.")
    click.echo(address.link)
    open_in_browser(home, address)


def open_in_browser(home: StateDirectory, address: ServerAddress) -> None:
    # With no desktop, `webbrowser` would start a text browser over this terminal.
    if sys.platform != "darwin" and not any(
        map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"])
    ):
        return
    # Other users can read a browser's arguments, so it gets a private file that redirects.
    page = home.path / "sign-in.html"
    write_atomic(page, render_template("sign-in.html", link=address.link).encode(), 0o600)
    webbrowser.open(page.as_uri())
