"""A copy of the state directory, project and repository that the released commit wrote."""

import json
import re
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

from tests.support import claude
from tests.support.server import Server

RELEASE_DIRECTORY = Path(__file__).parent / "release"
AGE_SECONDS = 3600  # of the copy when a test opens it, whatever the date
YEAR_SECONDS = 365 * 86400

# Outside the database, only these hold absolute paths.
FILES_WITH_PATHS = ("shop/.git/worktrees/*/gitdir", "shop/.agentui/local/worktrees/*/.git")


def extract_state(directory):
    """Extract the archive, move its paths and times, and return the id of each scenario's run."""
    with tarfile.open(RELEASE_DIRECTORY / "state.tar.xz") as archive:
        archive.extractall(directory)
    manifest = json.loads((directory / "manifest.json").read_text())
    offset = round(time.time() - AGE_SECONDS - manifest["written_at"])

    def shift_time(number):
        return number + offset if abs(number - manifest["written_at"]) < YEAR_SECONDS else number

    def relocate(value):
        if isinstance(value, float):
            return shift_time(value)
        if not isinstance(value, str):
            return value
        if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            return time.strftime("%F", time.localtime(manifest["written_at"] + offset))
        value = re.sub(r"\b\d{10}\.\d+", lambda match: str(shift_time(float(match[0]))), value)
        return value.replace(manifest["root"], str(directory))

    for pattern in FILES_WITH_PATHS:
        for file in directory.glob(pattern):
            file.write_text(relocate(file.read_text()))
    with closing(sqlite3.connect(directory / "state/agentui.db")) as database, database:
        database.create_function("relocate", 1, relocate)
        for table, columns in list_columns(database).items():
            changes = ", ".join(f"{column} = relocate({column})" for column in columns)
            database.execute(f"UPDATE {table} SET {changes}")
    return manifest["runs"]


def list_columns(database):
    """Map each ordinary table to its columns, and each column to its primary key position."""
    sql = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return {
        table: dict(database.execute("SELECT name, pk FROM pragma_table_info(?)", [table]))
        for (table,) in database.execute(sql).fetchall()
    }


def create_server(directory, claude_model, openai_model):
    """Create a server for a copy of the released state. `runs` has each scenario's run id."""
    environment = claude.build_environment(
        directory / "home",
        claude_model,
        OPENAI_BASE_URL=openai_model.url,
        OPENAI_API_KEY="dummy",
        OPENAI_MODEL="mock",
    )
    server = Server(directory, environment)
    server.runs = extract_state(directory)
    server.slug, server.root = "shop", directory / "shop"
    return server
