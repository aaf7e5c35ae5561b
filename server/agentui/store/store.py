"""The single writer of the database.

Changes are synchronous calls that join the next commit, so everything that the coordinator does
between two `await`s is stored atomically. Await `commit()` to wait until a change is on disk.
"""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from agentui.protocol.codec import decode
from agentui.protocol.errors import Unwritable
from agentui.protocol.events import Delta, Event, TaskChanged
from agentui.protocol.records import Delivery
from agentui.store.batch import Batch, Record
from agentui.store.database import Database
from agentui.store.feed import EventFeed
from agentui.system.callbacks import Signal

COMMIT_INTERVAL = 0.02  # seconds between commits that no caller awaits
RETRY_INTERVAL = 1.0

HEAD_SEQ_SQL = """
    SELECT max(coalesce((SELECT max(seq) FROM events), 0),
               coalesce((SELECT max(seq) FROM drafts), 0))
"""

log = logging.getLogger(__name__)


class Store:
    def __init__(self, database: Database, head: int, settings: dict[str, str]) -> None:
        self.database = database
        self.feed = EventFeed(database, head)
        self.opened_at = head  # the last seq that earlier servers wrote
        self.seq = head  # the last seq that was assigned
        self.committed = Signal[list[Event]]()  # each commit's events, without its deltas
        self._settings = settings
        self._batch = Batch()
        self._sealed: list[Batch] = []  # being written, or waiting for the disk to recover
        self._write_requested = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._last_write = 0.0

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator[Self]:
        async with Database.open(path) as database:
            [(head,)] = await database.fetch_rows(HEAD_SEQ_SQL)
            settings = await database.fetch_rows("SELECT key, data FROM settings")
            store = cls(database, head, {row[0]: row[1] for row in settings})
            writer = asyncio.create_task(store._run_writer())
            try:
                yield store
            finally:
                with suppress(Unwritable):
                    await store.commit()
                writer.cancel()
                await asyncio.wait([writer])

    def append_event(self, event: Event) -> None:
        """Assign `event` its seq and queue it. The caller must not change it afterwards."""
        if isinstance(event, Delta):
            if chunks := self._batch.texts.get(event.message):
                chunks.append(event.text)
                return
            self._batch.texts[event.message] = [event.text]
        event.seq = self.seq = self.seq + 1
        event.at = time.time()
        self._batch.events.append(event)
        # Commit a message's first delta and a root task's change at once, since a user waits for
        # them.
        is_first_delta = isinstance(event, Delta) and event.message == event.seq
        if is_first_delta or (isinstance(event, TaskChanged) and event.parent is None):
            self._write_requested.set()
        else:
            self._schedule_write()

    def save_record(self, record: Record) -> None:
        self._batch.records[id(record)] = record
        self._schedule_write()

    def execute(self, sql: str, *values: object) -> None:
        """For the modules of this package: a statement that joins the next commit."""
        self._batch.statements.append((sql, values))
        self._schedule_write()

    def get_setting[T](self, key: str, kind: type[T]) -> T | None:
        """Decode the value of `key` as `kind`, or return None if it was never set."""
        data = self._settings.get(key)
        return None if data is None else decode(kind, data, f"setting {key!r}")

    def list_setting_keys(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, without the prefix."""
        return [key.removeprefix(prefix) for key in self._settings if key.startswith(prefix)]

    def set_setting(self, key: str, value: object) -> None:
        self._settings[key] = json.dumps(value)
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, self._settings[key])

    def add_delivery(self, conversation: str, delivery: Delivery) -> None:
        sql = "INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?)"
        self.execute(sql, delivery.id, conversation, delivery.child.id)

    def delete_deliveries(self, deliveries: list[Delivery]) -> None:
        if deliveries:
            ids = json.dumps([delivery.id for delivery in deliveries])
            self.execute("DELETE FROM deliveries WHERE id IN (SELECT value FROM json_each(?))", ids)

    def cancel_delivery(self, child: str) -> None:
        """Delete the undelivered result of `child`, which has been resumed."""
        self.execute("DELETE FROM deliveries WHERE child = ?", child)

    async def commit(self) -> None:
        """Wait until every change so far is on disk.

        If the write fails, this raises `Unwritable`; the changes are kept and retried.
        """
        if self._batch or self._sealed:
            waiter = asyncio.get_running_loop().create_future()
            (self._batch or self._sealed[-1]).waiters.append(waiter)
            self._write_requested.set()
            await waiter

    def _schedule_write(self) -> None:
        self._schedule_write_after(self._last_write + COMMIT_INTERVAL - time.monotonic())

    def _schedule_write_after(self, seconds: float) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._write_requested.set)

    async def _run_writer(self) -> None:
        while True:
            await self._write_requested.wait()
            self._write_requested.clear()
            if self._timer:
                self._timer.cancel()
                self._timer = None
            if self._batch:
                self._batch.seal()
                self._sealed.append(self._batch)
                self._batch = Batch()
            if self._sealed:
                await self._write_sealed()

    async def _write_sealed(self) -> None:
        self._last_write = time.monotonic()
        try:
            await self.database.write(
                [statement for batch in self._sealed for statement in batch.iter_statements()]
            )
        except Exception as error:  # if the writer died, every commit would wait forever
            problem = (
                f"Cannot write to the database: {error}. Nothing new starts until it can be "
                "written; make room on the disk that holds the state directory."
            )
            log.error(problem)
            self._wake_waiters(Unwritable(problem))
            self._schedule_write_after(RETRY_INTERVAL)
            return
        self.feed.publish([entry for batch in self._sealed for entry in batch.entries])
        if durable_events := [event for batch in self._sealed for event in batch.durable_events]:
            asyncio.get_running_loop().call_soon(self.committed.emit, durable_events)
        self._wake_waiters(None)
        self._sealed = []

    def _wake_waiters(self, error: Unwritable | None) -> None:
        for batch in self._sealed:
            for waiter in batch.waiters:
                if waiter.done():
                    continue
                if error:
                    waiter.set_exception(error)
                else:
                    waiter.set_result(None)
