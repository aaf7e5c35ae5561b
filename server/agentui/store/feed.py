"""Publishes committed events to subscribers."""

import asyncio
from collections.abc import AsyncGenerator

from agentui.protocol.codec import EncodedEvent, encode
from agentui.protocol.events import Reset
from agentui.store.database import Database

MAX_REPLAY = 20_000  # events
MAX_BACKLOG = 64 * 2**20  # characters that one subscriber has not read yet

REPLAY_SQL = """
    SELECT seq, type, run, data FROM events WHERE seq > ?1 AND seq <= ?2
    UNION ALL
    SELECT seq, type, run, data FROM drafts WHERE seq > ?1 AND seq <= ?2
    ORDER BY seq LIMIT ?3
"""


class _Subscriber:
    def __init__(self) -> None:
        self.backlog: list[EncodedEvent] = []
        self.size = 0
        self.ready = asyncio.Event()


class EventFeed:
    def __init__(self, database: Database, head: int) -> None:
        self.head = head  # the last seq that was committed
        self._database = database
        self._subscribers: set[_Subscriber] = set()

    def publish(self, entries: list[EncodedEvent]) -> None:
        if not entries:
            return
        self.head = entries[-1].seq
        size = sum(len(entry.data) for entry in entries)
        for subscriber in self._subscribers:
            if subscriber.size > MAX_BACKLOG:
                subscriber.backlog, subscriber.size = [self._build_reset()], 0
            else:
                subscriber.backlog += entries
                subscriber.size += size
            subscriber.ready.set()

    async def subscribe(self, after: int) -> AsyncGenerator[list[EncodedEvent]]:
        """Yield the events after seq `after`, and then the events of each commit."""
        subscriber = _Subscriber()
        self._subscribers.add(subscriber)
        try:
            if after != self.head:
                yield await self._replay(after)
            while True:
                await subscriber.ready.wait()
                subscriber.ready.clear()
                entries, subscriber.backlog, subscriber.size = subscriber.backlog, [], 0
                yield entries
        finally:
            self._subscribers.remove(subscriber)

    async def _replay(self, after: int) -> list[EncodedEvent]:
        reset = self._build_reset()
        rows = await self._database.fetch_rows(REPLAY_SQL, after, reset.seq, MAX_REPLAY + 1)
        if after > reset.seq or len(rows) > MAX_REPLAY:
            return [reset]
        return [EncodedEvent(*row) for row in rows]

    def _build_reset(self) -> EncodedEvent:
        return EncodedEvent(self.head, "reset", None, encode(Reset(seq=self.head)))
