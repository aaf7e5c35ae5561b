"""Steering messages that outlived their task, for their conversation's next turn."""

from agentui.protocol.codec import decode, encode
from agentui.protocol.records import SteeringMessage, Task
from agentui.store.database import Database
from agentui.store.store import Store


def add_message(store: Store, task: Task, message: SteeringMessage) -> None:
    row = (message.id, task.conversation, task.id, encode(message))
    store.execute("INSERT OR REPLACE INTO undelivered_messages VALUES (?, ?, ?, ?)", *row)


def list_messages(database: Database, conversation_id: str) -> list[SteeringMessage]:
    sql = "SELECT data FROM undelivered_messages WHERE conversation = ? ORDER BY rowid"
    return [
        decode(SteeringMessage, row[0]) for row in database.fetch_rows_sync(sql, conversation_id)
    ]


def delete_message(store: Store, message: SteeringMessage) -> None:
    store.execute("DELETE FROM undelivered_messages WHERE id = ?", message.id)
