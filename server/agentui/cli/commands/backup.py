"""`agentui backup`: a copy of the database as of one commit, with or without a running server."""

import os
import signal
from contextlib import closing
from pathlib import Path
lazy import sqlite3

import click

from agentui.protocol.errors import NotFound, Unwritable
from agentui.system.files import creating_file, write_staged
from agentui.system.state_directory import StateDirectory

SIGNAL_CHECK_INTERVAL = 1000  # SQLite virtual machine instructions


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database to FILE, which must not exist."""
    database, file = StateDirectory.locate().path / "agentui.db", file.absolute()
    if not database.exists():
        raise NotFound(f"There is nothing to back up: {database} does not exist.")
    with creating_file(file) as staged, closing(sqlite3.connect(database)) as source:
        write_staged(staged, b"", 0o600)  # it holds every transcript
        # Staging defers SIGTERM, so a pending signal has to abort the copy.
        source.set_progress_handler(lambda: bool(signal.sigpending()), SIGNAL_CHECK_INTERVAL)
        try:
            source.execute("VACUUM INTO ?", (str(staged),))
        except sqlite3.Error as error:
            raise Unwritable(f"Cannot back up to {file}: {error}.") from None
        with staged.open("rb") as copy:
            os.fsync(copy)
    click.echo(f"Backed up to {file}.")
