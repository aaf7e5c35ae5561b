"""Reads and searches conversation transcripts."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from aiosqlite import Connection, Row

from agentui.protocol.codec import decode, decode_event
from agentui.protocol.events import Event, Message, TaskChanged, WorktreeChanged
from agentui.protocol.responses import DEFERRED_SCHEMA
from agentui.store.database import Database
from agentui.store.records import SUBTREES_SQL
from agentui.store.store import HEAD_SEQ_SQL

LATEST = 2**63 - 1
SNIPPET_CONTEXT = 80  # characters on either side of the first match
_WORKTREES_SQL = """
    SELECT data, max(seq) FROM events
    WHERE type = 'worktree' AND data ->> 'id' IN (SELECT value FROM json_each(?))
    GROUP BY data ->> 'id'
"""


@dataclass(frozen=True, kw_only=True)
class Page:
    __pydantic_config__ = DEFERRED_SCHEMA

    seq: int
    events: list[Event]
    tasks: list[TaskChanged]
    worktrees: list[WorktreeChanged]  # the tasks' worktrees, including removed ones
    before: int | None = None
    after: int | None = None


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    project: str | None
    agent: str | None
    conversation: str | None
    message: int
    seq: int
    role: str
    at: float
    snippet: list[str]


async def get_page_before(database: Database, conversation: str, before: int, limit: int) -> Page:
    sql = "SELECT place, data FROM events WHERE chat = ? AND place < ? ORDER BY place DESC LIMIT ?"
    async with database.snapshot() as connection:
        rows = list(await connection.execute_fetchall(sql, (conversation, before, limit + 1)))
        page = await _build_page(connection, conversation, rows[:limit][::-1], before == LATEST)
    return replace(page, before=rows[limit - 1][0] if len(rows) > limit else None)


async def get_page_after(database: Database, conversation: str, after: int, limit: int) -> Page:
    sql = "SELECT place, data FROM events WHERE chat = ? AND place > ? ORDER BY place LIMIT ?"
    async with database.snapshot() as connection:
        rows = list(await connection.execute_fetchall(sql, (conversation, after, limit + 1)))
        page = await _build_page(connection, conversation, rows[:limit], len(rows) <= limit)
    return replace(page, after=rows[limit - 1][0] if len(rows) > limit else None)


async def _build_page(
    connection: Connection, conversation: str, rows: list[Row], is_last: bool
) -> Page:
    fetch = connection.execute_fetchall
    [(head,)] = await fetch(HEAD_SEQ_SQL)
    events = [decode_event(row[1]) for row in rows]
    if is_last:
        drafts = await fetch("SELECT data FROM drafts WHERE chat = ?", (conversation,))
        events += [decode_event(row[0]) for row in drafts]
    ids = json.dumps(list({event.task for event in events}))
    task_rows = await fetch(SUBTREES_SQL.format(column="event"), (ids,))
    tasks = [decode(TaskChanged, row[0]) for row in task_rows]
    worktree_ids = json.dumps(list({task.worktree for task in tasks if task.worktree}))
    worktrees = [
        decode(WorktreeChanged, row[0]) for row in await fetch(_WORKTREES_SQL, (worktree_ids,))
    ]
    return Page(seq=head, events=events, tasks=tasks, worktrees=worktrees)


async def iter_transcript(
    database: Database, conversation: str, after: int = 0
) -> AsyncIterator[Event]:
    """Yield a transcript's events, oldest first, without loading them all."""
    sql = "SELECT place, data FROM events WHERE chat = ? AND place > ? ORDER BY place LIMIT 200"
    while rows := await database.fetch_rows(sql, conversation, after):
        after = rows[-1][0]
        for row in rows:
            yield decode_event(row[1])


async def list_messages(
    database: Database, conversation: str, before: int, limit: int
) -> list[Message]:
    sql = """
        SELECT data FROM events WHERE chat = ? AND place < ? AND type = 'message'
        AND json_extract(data, '$.role') IN ('user', 'assistant') ORDER BY place DESC LIMIT ?
    """
    rows = await database.fetch_rows(sql, conversation, before, limit)
    return [decode(Message, row[0]) for row in reversed(rows)]


async def search_messages(
    database: Database, query: str, project: str | None, limit: int
) -> list[SearchHit]:
    """Return the messages with every word of `query`, newest first. The last word is a prefix."""
    words = re.findall(r"[^\W_]+", query)
    if not words:
        return []
    sql = """
        SELECT events.data FROM words CROSS JOIN events ON seq = words.rowid
        JOIN conversations ON conversations.id = chat
        WHERE words MATCH ?1 AND (?2 IS NULL OR project = ?2) ORDER BY words.rowid DESC LIMIT ?3
    """
    # Quote each word, so that user input is never FTS syntax.
    match = " ".join(f'"{word}"' for word in words) + "*"
    word_pattern = re.compile(rf"(?<![^\W_])({'|'.join(words)})", re.IGNORECASE)
    rows = await database.fetch_rows(sql, match, project, limit)
    return [_build_hit(decode(Message, row[0]), word_pattern) for row in rows]


def _build_hit(message: Message, word_pattern: re.Pattern[str]) -> SearchHit:
    # FTS5's own snippet() is quadratic in the number of matches in a long message.
    first_match = word_pattern.search(message.text)
    start = max(first_match.start() - SNIPPET_CONTEXT, 0) if first_match else 0
    end = start + 3 * SNIPPET_CONTEXT
    excerpt = " ".join(message.text[start:end].split())
    excerpt = ("…" if start else "") + excerpt + ("…" if end < len(message.text) else "")
    return SearchHit(
        project=message.project,
        agent=message.agent,
        conversation=message.conversation,
        message=message.id,
        seq=message.seq,
        role=message.role,
        at=message.at,
        snippet=word_pattern.split(excerpt),
    )
