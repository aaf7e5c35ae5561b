"""Idempotency keys, and what each one created or changed."""

from typing import NamedTuple

from agentui.store.database import Database
from agentui.store.store import Store


class IdempotencyRecord(NamedTuple):
    digest: str  # of the request
    target_id: str  # a task, schedule or conversation; stored in the column `task`


def add_key(store: Store, key: str, record: IdempotencyRecord) -> None:
    store.execute("INSERT INTO idempotency_keys VALUES (?, ?, ?)", key, *record)


def find_key(database: Database, key: str) -> IdempotencyRecord | None:
    rows = database.fetch_rows_sync("SELECT digest, task FROM idempotency_keys WHERE key = ?", key)
    return IdempotencyRecord(*rows[0]) if rows else None


def describe_use(database: Database, record: IdempotencyRecord) -> str:
    """Return what the key was used for, as a phrase for an error message."""
    is_task = database.fetch_rows_sync("SELECT 1 FROM tasks WHERE id = ?", record.target_id)
    return f"task {record.target_id}" if is_task else "another operation"
