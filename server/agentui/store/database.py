"""The SQLite file: its migrations, one locked writer and its readers."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Self

import aiosqlite

from agentui.protocol.errors import Refusal

Statement = tuple[str, Sequence[object]]

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


# These are settings of a connection, so every connection that writes needs them.
WRITER_PRAGMAS = "PRAGMA synchronous = FULL;"


class _BatchWriter:
    """Runs a transaction in one call to a thread. aiosqlite takes one call for each statement."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, check_same_thread=False)
        self._connection.executescript(WRITER_PRAGMAS)
        self._executor = ThreadPoolExecutor(1, "batch-writer")

    async def write(self, statements: Iterable[Statement]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._executor, self._execute, statements)

    def close(self) -> None:
        self._executor.shutdown()
        self._connection.close()

    def _execute(self, statements: Iterable[Statement]) -> None:
        with self._connection:
            for sql, values in statements:
                try:
                    self._connection.execute(sql, values)
                except UnicodeEncodeError, OverflowError:
                    self._connection.execute(sql, list(map(_sanitize_value, values)))


class Database:
    def __init__(
        self,
        path: Path,
        writer: aiosqlite.Connection,
        reader: aiosqlite.Connection,
        sync_reader: sqlite3.Connection,
        batch_writer: _BatchWriter,
    ) -> None:
        self.path = path
        self._writer, self._reader, self._sync_reader = writer, reader, sync_reader
        self._batch_writer = batch_writer
        self._write_lock, self._read_lock = asyncio.Lock(), asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            try:
                writer = await stack.enter_async_context(aiosqlite.connect(path))
                await _migrate(writer, path)
                reader = await stack.enter_async_context(aiosqlite.connect(path))
                sync_reader = stack.enter_context(closing(sqlite3.connect(path)))
                batch_writer = stack.enter_context(closing(_BatchWriter(path)))
            except sqlite3.Error as error:
                raise Refusal(f"Cannot open the database {path}: {error}.") from error
            yield cls(path, writer, reader, sync_reader, batch_writer)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        async with self._write_lock:
            try:
                yield self._writer
                await self._writer.commit()
            except BaseException:
                await self._writer.rollback()
                raise

    async def write(self, statements: Iterable[Statement]) -> None:
        async with self._write_lock:
            await self._batch_writer.write(statements)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[aiosqlite.Connection]:
        """Yield a read transaction, for several queries that must see the same commit."""
        async with self._read_lock:
            # A caller that is cancelled never leaves the connection pinned to an old commit.
            try:
                await self._reader.execute("BEGIN")
                yield self._reader
            finally:
                await asyncio.shield(self._reader.rollback())

    def fetch_rows_sync(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Read a few indexed rows on the event loop, so a turn waits for no thread or search."""
        return self._sync_reader.execute(sql, values).fetchall()

    async def fetch_rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        async with self._read_lock:
            return list(await self._reader.execute_fetchall(sql, values))


def _sanitize_value(value: object) -> object:
    """Replace lone surrogates and integers over 64 bits, which SQLite rejects."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return 0 if isinstance(value, int) and value.bit_length() > 63 else value


async def _migrate(connection: aiosqlite.Connection, path: Path) -> None:
    [(version,)] = await connection.execute_fetchall("PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise Refusal(
            f"{path} was written by a newer AgentUI (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}). Upgrade AgentUI, or set AGENTUI_HOME to another directory."
        )
    if not version:  # lets pruning free space; it must be set before the first write
        await connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
    await connection.executescript(f"PRAGMA journal_mode = WAL; {WRITER_PRAGMAS}")
    for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
        script = migration.read_text(encoding="utf-8")
        await connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
