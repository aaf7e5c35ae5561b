"""Deletes old history in short transactions, so that other writes continue, then erases it."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import batched
from typing import NamedTuple

from aiosqlite import Connection

from agentui.protocol.errors import Conflict, Unwritable
from agentui.store.database import Database
from agentui.store.store import Store

RUN_BATCH_SIZE = 200
EVENT_BATCH_SIZE = 2000
PAGE_BATCH_SIZE = 1000

# A settings key that exists only while no pruned row remains in the file's unused space.
ERASED_KEY = "pruned_data_erased"

EXPIRED_TASKS = """
    SELECT run, id FROM tasks WHERE run NOT IN (
        SELECT run FROM tasks WHERE unfinished OR event ->> 'ended' >= ?
            OR (parent IS NULL AND event ->> 'state' = 'interrupted')
            OR id IN (SELECT child FROM deliveries)
            OR event ->> 'worktree' IN (SELECT id FROM worktrees)
            OR id IN (SELECT data ->> 'run' FROM worktrees)
            OR id IN (SELECT data ->> 'run' FROM open_questions)
    )
"""

# The latest event is always kept, since the next server continues from its seq.
ORPHANED_EVENTS = """
    SELECT seq FROM events WHERE seq >= ?1 AND seq < ?2 AND seq < (SELECT max(seq) FROM events)
    AND CASE WHEN run IS NOT NULL THEN NOT EXISTS (SELECT 1 FROM tasks WHERE id = events.run)
        ELSE data ->> 'at' < ?3 AND NOT EXISTS
            (SELECT 1 FROM open_questions WHERE id = events.data ->> 'id') END
"""

ORPHANED_KEYS = """
    DELETE FROM idempotency_keys WHERE task NOT IN (
        SELECT id FROM tasks
        UNION ALL SELECT id FROM schedules
        UNION ALL SELECT id FROM conversations
    )
"""
EMPTY_CONVERSATIONS = """
    DELETE FROM conversations WHERE created < ?
    AND NOT EXISTS (SELECT 1 FROM events WHERE chat = conversations.id)
    AND id NOT IN (
        SELECT event ->> 'conversation' FROM tasks
        UNION ALL SELECT coalesce(data ->> 'conversation', '') FROM nodes
        UNION ALL SELECT coalesce(data ->> 'continues', '') FROM schedules
    )
"""

TASK_TITLES = "SELECT event ->> 'conversation', event ->> 'title' FROM tasks ORDER BY position"
CONVERSATION_TITLES = "SELECT id, data ->> 'title' FROM conversations"

# A task names the session that its conversation had before it changed engines.
SESSIONS = """
    SELECT data ->> 'session', id FROM conversations
    UNION SELECT data ->> 'session', event ->> 'conversation' FROM tasks
"""
CLEAR_SESSION = """
    UPDATE conversations SET data = json_set(data, '$.session', NULL)
    WHERE id = ? AND data ->> 'session' = ?
"""


class Session(NamedTuple):
    """An engine's session, which can hold the text of every run in its conversation."""

    id: str
    conversation: str
    runs: set[str]  # empty if all of them were pruned


async def list_sessions(database: Database) -> list[Session]:
    runs = defaultdict(set)
    for conversation, run in await database.fetch_rows(
        "SELECT event ->> 'conversation', run FROM tasks"
    ):
        runs[conversation].add(run)
    rows = await database.fetch_rows(SESSIONS)
    return [Session(id, conversation, runs[conversation]) for id, conversation in rows if id]


def list_busy_conversations(database: Database) -> set[str]:
    rows = database.fetch_rows_sync("SELECT event ->> 'conversation' FROM tasks WHERE unfinished")
    return {row[0] for row in rows}


def clear_session(store: Store, session: Session) -> None:
    store.execute(CLEAR_SESSION, session.conversation, session.id)


async def find_expired_runs(database: Database, before: float) -> dict[str, list[str]]:
    """Return the task ids, by run, of the unreferenced runs that ended before `before`."""
    runs = defaultdict(list)
    for run, task in await database.fetch_rows(EXPIRED_TASKS, before):
        runs[run].append(task)
    return runs


async def list_projects(database: Database) -> list[str]:
    sql = "SELECT DISTINCT project FROM tasks WHERE parent IS NULL"
    return [row[0] for row in await database.fetch_rows(sql)]


async def delete_runs(database: Database, runs: dict[str, list[str]]) -> None:
    """Delete each run atomically. `delete_orphans` deletes its events, even after a crash."""
    for batch in batched(runs.values(), RUN_BATCH_SIZE, strict=False):
        ids = [json.dumps([task for tasks in batch for task in tasks])]
        in_ids = "IN (SELECT value FROM json_each(?))"
        async with _deletion_step(database) as connection:
            await connection.execute(f"DELETE FROM tasks WHERE id {in_ids}", ids)
            await connection.execute(f"DELETE FROM undelivered_messages WHERE task {in_ids}", ids)
            await connection.execute(f"DELETE FROM idempotency_keys WHERE task {in_ids}", ids)
            await connection.execute(
                f"DELETE FROM schedule_runs WHERE data ->> 'task' {in_ids}", ids
            )


async def delete_orphans(database: Database, before: float, head: int) -> None:
    """Delete the events of deleted runs, old events with no run, and empty conversations."""
    start = 0
    while start <= head:
        sql = "SELECT seq FROM events WHERE seq >= ? ORDER BY seq LIMIT 1 OFFSET ?"
        rows = await database.fetch_rows(sql, start, EVENT_BATCH_SIZE)
        end = rows[0][0] if rows else head + 1
        async with _deletion_step(database) as connection:
            await connection.execute(
                f"""INSERT INTO words (words, rowid, text)
                    SELECT 'delete', seq, text FROM spoken WHERE seq IN ({ORPHANED_EVENTS})""",
                (start, end, before),
            )
            sql = f"DELETE FROM events WHERE seq IN ({ORPHANED_EVENTS})"
            await connection.execute(sql, (start, end, before))
        start = end
    async with _deletion_step(database) as connection:
        await connection.execute(EMPTY_CONVERSATIONS, (before,))
        await connection.execute(ORPHANED_KEYS)


async def reset_titles(database: Database) -> None:
    """Replace each conversation title that came from a deleted task."""
    async with _deletion_step(database) as connection:
        first_titles, titles = dict[str, str](), set()
        for conversation, title in await connection.execute_fetchall(TASK_TITLES):
            first_titles.setdefault(conversation, title)
            titles.add((conversation, title))
        await connection.executemany(
            "UPDATE conversations SET data = json_set(data, '$.title', ?) WHERE id = ?",
            [
                (first_titles.get(id, ""), id)
                for id, title in await connection.execute_fetchall(CONVERSATION_TITLES)
                if title and (id, title) not in titles
            ],
        )


async def erase_deleted_data(database: Database) -> None:
    """Leave no byte of a deleted row in the database file, its WAL or the search index."""
    if not await database.fetch_rows("SELECT 1 FROM settings WHERE key = ?", ERASED_KEY):
        await _rewrite_database(database)
    if not await _truncate_wal(database):
        raise Conflict(
            f"The runs are deleted, but their text is still in {database.path}, because another "
            "program is reading it. Prune again when that program has finished."
        )


async def _rewrite_database(database: Database) -> None:
    """Blocks every other write, for a time that is proportional to the file's size."""
    # Free space first, since the disk may be full and the steps below need some.
    [(free_pages,)] = await database.fetch_rows("PRAGMA freelist_count")
    for _ in range(0, free_pages, PAGE_BATCH_SIZE):
        async with _transaction(database) as connection:
            await connection.executescript(f"PRAGMA incremental_vacuum({PAGE_BATCH_SIZE})")
    await _truncate_wal(database)
    # The index records a deletion as one more copy of the words. Pages keep stale copies of rows
    # in their unused space, which `secure_delete` does not clear for what was written without it.
    # One step, so that a concurrent prune deletes nothing before ERASED_KEY is set.
    async with _transaction(database) as connection:
        await connection.executescript("INSERT INTO words (words) VALUES ('rebuild'); VACUUM")
        await connection.execute("INSERT OR IGNORE INTO settings VALUES (?, 'true')", [ERASED_KEY])


async def _truncate_wal(database: Database) -> bool:
    """Return False if a reader prevented it."""
    async with _transaction(database) as connection:
        [(is_busy, *_)] = await connection.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_busy


async def get_database_size(database: Database) -> int:
    """In bytes."""
    sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int((await database.fetch_rows(sql))[0][0])


@asynccontextmanager
async def _deletion_step(database: Database) -> AsyncIterator[Connection]:
    """A `_step` that removes ERASED_KEY, in the same transaction, if it changes any row."""
    async with _transaction(database) as connection:
        change_count = connection.total_changes
        yield connection
        if connection.total_changes != change_count:
            await connection.execute("DELETE FROM settings WHERE key = ?", [ERASED_KEY])


@asynccontextmanager
async def _transaction(database: Database) -> AsyncIterator[Connection]:
    try:
        async with database.transaction() as connection:
            yield connection
    except sqlite3.Error as error:
        advice = "If the disk is full, free some space. Pruning again continues from here."
        raise Unwritable(f"Cannot prune the database: {error}. {advice}") from None
