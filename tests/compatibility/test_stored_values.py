"""Every value that the release stored is read back by today's code."""

import asyncio
import json
import sqlite3
from contextlib import closing
from fnmatch import fnmatchcase

import pytest
from pydantic import TypeAdapter

from tests.compatibility import internals
from tests.compatibility.internals import resolve_internal
from tests.compatibility.released_state import extract_state, list_columns

# What migrations have renamed since the release: a pattern for the released path, and today's name
# for its last part. A path is `table.primary key.column.field.field`, and a list adds no part.
#
#     "tasks.*.data.due": "needs_turn",
#     "settings.trust:*.agents.*.prompt_file": "instructions_file",
#     "settings.trips": "circuit_breakers",
RENAMED = {
    "tasks.*.data.due": "needs_turn",
    "tasks.*.data.eager": "skip_child_wait",
    "tasks.*.data.setback": "interruption_reason",
    "tasks.*.data.verdict": "end_state",
    "tasks.*.data.form": "pending_form",
    "tasks.*.data.urgent": "ignores_reserve",
    "tasks.*.data.unconfirmed": "wait_needs_approval",
    "tasks.*.data.reserved": "waits_for_reserve",
    "tasks.*.data.needs": "prerequisite_labels",
    "tasks.*.data.failed": "failed_children",
    "tasks.*.data.steps": "recent_tool_calls",
    "tasks.*.data.attempt.tried": "failed_engines",
    "tasks.*.data.attempt.corrected": "had_correction_turn",
    "nodes.*.data.resting": "idle_status",
    "worktrees.*.data.unproved": "unverified_seq",
    "worktrees.*.data.marked": "conflict_marker_files",
    "worktrees.*.data.personal": "belongs_to_chat",
    "conversations.*.data.remembered": "last_memory_id",
    "schedules.*.data.allowance": "run_budget",
    "settings.proposals.*.allowance": "run_budget",
}

TABLES = [
    *("conversations", "deliveries", "drafts", "events", "idempotency_keys", "memories", "nodes"),
    *("open_questions", "schedule_runs", "schedules", "settings", "tasks", "tool_usage", "usage"),
    "worktrees",
]


def read_tables(file, parse_column):
    """Return `{table: {primary key: {column: value}}}`, with JSON columns parsed."""
    tables = {}
    with closing(sqlite3.connect(file)) as database:
        database.row_factory = sqlite3.Row
        for table, columns in list_columns(database).items():
            rows = tables[table] = {}
            for row in database.execute(f"SELECT * FROM {table}"):
                key = "/".join(str(row[column]) for column in columns if columns[column])
                rows[key] = {
                    column: parse_column(table, key, column, row[column])
                    for column in columns
                    if not columns[column]
                }
    return tables


def parse_json(table, key, column, value):
    if column not in ("data", "event"):
        return value
    parsed = json.loads(value)
    if table == "settings" and isinstance(parsed, list):  # each proposal is JSON in a string
        return [json.loads(item) if isinstance(item, str) else item for item in parsed]
    return parsed


def decode_column(table, key, column, value):
    """Decode the value as today's server does, and return the JSON form of the result."""
    decode = resolve_internal(internals.DECODE)
    if table == "settings":
        kind = internals.get_setting_types()[key.partition(":")[0]]
        decoded = decode(kind, json.dumps(parse_json(table, key, column, value)))
        return TypeAdapter(kind).dump_python(decoded, mode="json")
    if (table, column) not in internals.COLUMN_TYPES:
        return value
    if type_name := internals.COLUMN_TYPES[table, column]:
        decoded = decode(resolve_internal(type_name), value)
    else:
        decoded = resolve_internal(internals.DECODE_EVENT)(value)
    return json.loads(resolve_internal(internals.ENCODE)(decoded))


def find_differences(stored, actual, path, renamed):
    """Describe each value of `stored` that `actual` lacks. `actual` may have more keys."""
    if isinstance(stored, dict) and isinstance(actual, dict):
        for key, value in stored.items():
            child_path = f"{path}.{key}".removeprefix(".")
            names = (name for pattern, name in renamed.items() if fnmatchcase(child_path, pattern))
            if (name := next(names, key)) in actual:
                yield from find_differences(value, actual[name], child_path, renamed)
            else:
                yield f"{child_path}: {name!r} is missing"
    elif isinstance(stored, list) and isinstance(actual, list) and len(stored) == len(actual):
        for stored_item, actual_item in zip(stored, actual, strict=True):
            yield from find_differences(stored_item, actual_item, path, renamed)
    elif stored != actual:
        yield f"{path}: stored {stored!r}, read {actual!r}"


async def migrate_database(file):
    async with resolve_internal(internals.STORE).open(file):
        pass


@pytest.fixture(scope="module")
def stored_and_decoded(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    extract_state(directory)
    file = directory / "state/agentui.db"
    stored = read_tables(file, parse_json)
    asyncio.run(migrate_database(file))
    return stored, read_tables(file, decode_column)


def test_the_fixture_has_rows_in_every_table(stored_and_decoded):
    stored, _ = stored_and_decoded
    assert sorted(table for table, rows in stored.items() if rows) == TABLES


@pytest.mark.parametrize("table", TABLES)
def test_every_stored_value_is_read_back(stored_and_decoded, table):
    stored, decoded = stored_and_decoded
    assert list(find_differences({table: stored[table]}, decoded, "", RENAMED)) == []


@pytest.mark.parametrize(
    ("actual", "renamed", "expected"),
    [
        ({"due": False, "added": 1}, {}, []),
        ({"ready": False}, {}, ["tasks.t.due: 'due' is missing"]),
        ({"ready": False}, {"tasks.*.due": "ready"}, []),
        ({"ready": True}, {"tasks.*.due": "ready"}, ["tasks.t.due: stored False, read True"]),
    ],
)
def test_the_comparison_follows_a_rename_and_reports_a_reset(actual, renamed, expected):
    differences = find_differences({"t": [{"due": False}]}, {"t": [actual]}, "tasks", renamed)
    assert list(differences) == expected
