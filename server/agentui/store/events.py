"""Reads events of the given types from the log, in order and a page at a time."""

import json
from collections.abc import AsyncIterator, Collection

from agentui.protocol.codec import decode_event
from agentui.protocol.events import Event
from agentui.store.database import Database

PAGE_SIZE = 500

EVENT_RANGE_SQL = """
    SELECT data FROM events WHERE seq > ?1 AND seq <= ?2
    AND type IN (SELECT value FROM json_each(?3)) AND (?4 IS NULL OR run = ?4) ORDER BY seq LIMIT ?5
"""


async def iter_events(
    database: Database, after: int, last: int, types: Collection[str], run: str | None = None
) -> AsyncIterator[Event]:
    while after < last:
        rows = await database.fetch_rows(
            EVENT_RANGE_SQL, after, last, json.dumps(list(types)), run, PAGE_SIZE
        )
        events = [decode_event(row[0]) for row in rows]
        after = events[-1].seq if len(events) == PAGE_SIZE else last
        for event in events:
            yield event
