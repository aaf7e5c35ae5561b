"""Checking the database from outside the server, without writing to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agentui.store.database import MIGRATIONS


def check_database(path: Path) -> str | None:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > len(MIGRATIONS):
                return "a newer AgentUI wrote it"
            result: str = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        return str(error)
    return None if result == "ok" else result
