"""The events and changes that go into one commit, and the SQL that writes them."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import chain
from typing import Any

from agentui.protocol.codec import EncodedEvent, encode
from agentui.protocol.events import (
    AgentChanged,
    Delta,
    Event,
    Limits,
    Memory,
    Message,
    Question,
    TagSeen,
    TaskChanged,
    TurnEnded,
    Withdrawn,
    WorktreeChanged,
)
from agentui.protocol.records import AgentState, Conversation, Task, Worktree, to_event
from agentui.protocol.states import UNFINISHED
from agentui.store.database import Statement

Record = Task | Conversation | AgentState | Worktree
Row = tuple[Any, ...]

ROWS_PER_STATEMENT = 500

ADD_USAGE_SQL = """
    INSERT INTO usage VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?)
    ON CONFLICT (day, project, agent, engine) DO UPDATE SET
        turns = turns + 1, input = input + excluded.input, output = output + excluded.output,
        cache_read = cache_read + excluded.cache_read,
        cache_write = cache_write + excluded.cache_write,
        cost = coalesce(cost + excluded.cost, cost, excluded.cost)
"""

log = logging.getLogger(__name__)


class Batch:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.texts: dict[int, list[str]] = {}  # by message id: the chunks of its merged delta
        self.records: dict[int, Record] = {}  # by identity; encoded when the batch is sealed
        self.statements: list[Statement] = []
        self.waiters: list[asyncio.Future[None]] = []
        self.entries: list[EncodedEvent] = []
        self.durable_events: list[Event] = []  # all but those of streaming messages
        self._rows: dict[str, list[Row]] = {}

    def __bool__(self) -> bool:
        return bool(self.events or self.records or self.statements)

    def seal(self) -> None:
        """Encode the batch, before the first `await` lets the records change again."""
        _seal_items(self._seal_event, self.events)
        _seal_items(self._seal_record, self.records.values())

    def iter_statements(self) -> Iterator[Statement]:
        # One statement for many rows: `executemany` would contend for the GIL on each row.
        for table, rows in self._rows.items():
            row_sql = f"({', '.join('?' * len(rows[0]))})"
            for start in range(0, len(rows), ROWS_PER_STATEMENT):
                chunk = rows[start : start + ROWS_PER_STATEMENT]
                sql = f"INSERT OR REPLACE INTO {table} VALUES {', '.join([row_sql] * len(chunk))}"
                yield sql, list(chain.from_iterable(chunk))
        yield from self.statements

    def _add_row(self, table: str, *row: object) -> None:
        self._rows.setdefault(table, []).append(row)

    def _add_statement(self, sql: str, *values: object) -> None:
        self.statements.append((sql, values))

    def _seal_event(self, event: Event) -> None:
        if isinstance(event, Delta):
            event.text = "".join(self.texts[event.message])
        data = encode(event)
        self.entries.append(EncodedEvent(event.seq, event.type, event.run, data))
        columns = (event.seq, event.type, event.run)
        if isinstance(event, Delta | TagSeen):
            self._add_row("drafts", *columns, event.conversation, event.message, data)
            return
        self.durable_events.append(event)
        position = event.id if isinstance(event, Message) else event.seq
        self._add_row("events", *columns, _get_transcript_id(event), position, data)
        match event:
            case Message(id=message, role="assistant" | "thinking") | Withdrawn(message=message):
                self._add_statement(
                    "DELETE FROM drafts WHERE seq >= ? AND message = ?", message, message
                )
            case Question(state="open"):
                self._add_row("open_questions", event.id, data)
            case Question():
                self._add_statement("DELETE FROM open_questions WHERE id = ?", event.id)
            case Memory(forgotten=True):
                self._add_statement("DELETE FROM memories WHERE id = ?", event.id)
            case Memory():
                sql = "INSERT OR IGNORE INTO memories VALUES (?, ?, ?, ?)"
                self._add_statement(sql, event.id, event.project, event.text.casefold(), data)
            case TurnEnded(usage=usage):
                key = (str(date.fromtimestamp(event.at)), event.project, event.agent, event.engine)
                tokens = (usage.input, usage.output, usage.cache_read, usage.cache_write)
                self._add_statement(ADD_USAGE_SQL, *key, *tokens, usage.cost)

    def _seal_record(self, record: Record) -> None:
        data = encode(record)
        match record:
            case Task():
                key = (record.id, record.project, record.run, record.parent, record.position)
                event = encode(to_event(TaskChanged, record))
                self._add_row("tasks", *key, record.state in UNFINISHED, event, data)
            case Conversation():
                conversation_key = (record.id, record.project, record.agent, record.created)
                self._add_row("conversations", *conversation_key, data)
            case AgentState():
                self._add_row("nodes", record.project, record.agent, data)
            case Worktree(removed=True):
                self._add_statement("DELETE FROM worktrees WHERE id = ?", record.id)
            case Worktree():
                self._add_row("worktrees", record.id, data)


def _seal_items[T](seal: Callable[[T], None], items: Iterable[T]) -> None:
    for item in items:
        try:
            seal(item)
        except Exception:  # a bug, which must not prevent storing the other items
            log.exception("A %s could not be stored", type(item).__name__)


def _get_transcript_id(event: Event) -> str | None:
    """Return the id of the conversation whose transcript shows `event`, if any."""
    match event:
        case AgentChanged() | Withdrawn() | Limits() | Memory() | WorktreeChanged():
            return None
        case TaskChanged(state=state) if state in UNFINISHED:
            return None
    return event.conversation
