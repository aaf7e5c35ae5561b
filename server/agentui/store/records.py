"""Reads tasks, conversations and other records, as of the last commit."""

import json

from agentui.protocol.codec import decode, decode_event
from agentui.protocol.errors import NotFound
from agentui.protocol.events import Delta, Event, Question, TagSeen, TaskChanged
from agentui.protocol.records import AgentState, Conversation, Delivery, Task, Worktree
from agentui.store.database import Database

# The tasks whose ids are in a JSON list, with their descendants.
SUBTREES_SQL = """
    WITH RECURSIVE subtree (id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT tasks.id FROM tasks JOIN subtree ON tasks.parent = subtree.id
    )
    SELECT {column} FROM subtree CROSS JOIN tasks USING (id) ORDER BY position
"""


def get_task(database: Database, id: str) -> Task:
    if rows := database.fetch_rows_sync("SELECT data FROM tasks WHERE id = ?", id):
        return decode(Task, rows[0][0])
    raise NotFound(f"There is no task {id!r}.")


async def list_subtree(database: Database, id: str) -> list[Task]:
    """Return the task `id` and its descendants, in creation order."""
    if rows := await database.fetch_rows(SUBTREES_SQL.format(column="data"), json.dumps([id])):
        return [decode(Task, row[0]) for row in rows]
    raise NotFound(f"There is no task {id!r}.")


async def list_unfinished_tasks(database: Database) -> list[Task]:
    rows = await database.fetch_rows("SELECT data FROM tasks WHERE unfinished ORDER BY position")
    return [decode(Task, row[0]) for row in rows]


async def list_runs(database: Database, project: str, before: int, limit: int) -> list[TaskChanged]:
    sql = """
        SELECT event FROM tasks WHERE project = ? AND parent IS NULL AND position < ?
        ORDER BY position DESC LIMIT ?
    """
    return [
        decode(TaskChanged, row[0])
        for row in await database.fetch_rows(sql, project, before, limit)
    ]


async def list_run_events(database: Database, run: str) -> list[Event]:
    """Return every event of the run's tasks and of their questions."""
    sql = "SELECT data FROM events WHERE type IN ('task', 'question') AND run = ? ORDER BY seq"
    return [decode_event(row[0]) for row in await database.fetch_rows(sql, run)]


def list_deliveries(database: Database, conversation: str) -> list[Delivery]:
    sql = """
        SELECT deliveries.id, data FROM deliveries JOIN tasks ON tasks.id = child
        WHERE conversation = ? ORDER BY position
    """
    rows = database.fetch_rows_sync(sql, conversation)
    return [Delivery(row[0], decode(Task, row[1])) for row in rows]


async def list_undelivered_task_ids(database: Database, run: str) -> set[str]:
    sql = "SELECT child FROM deliveries CROSS JOIN tasks ON tasks.id = child WHERE run = ?"
    return {row[0] for row in await database.fetch_rows(sql, run)}


def get_conversation(database: Database, id: str) -> Conversation:
    if rows := database.fetch_rows_sync("SELECT data FROM conversations WHERE id = ?", id):
        return decode(Conversation, rows[0][0])
    raise NotFound(f"There is no conversation {id!r}.")


async def list_conversations(database: Database, project: str, agent: str) -> list[Conversation]:
    sql = "SELECT data FROM conversations WHERE project = ? AND agent = ? ORDER BY created DESC"
    return [decode(Conversation, row[0]) for row in await database.fetch_rows(sql, project, agent)]


async def list_agent_states(database: Database) -> list[AgentState]:
    return [
        decode(AgentState, row[0]) for row in await database.fetch_rows("SELECT data FROM nodes")
    ]


async def list_worktrees(database: Database) -> list[Worktree]:
    return [
        decode(Worktree, row[0]) for row in await database.fetch_rows("SELECT data FROM worktrees")
    ]


async def list_open_questions(database: Database) -> list[Question]:
    rows = await database.fetch_rows("SELECT data FROM open_questions")
    return [decode(Question, row[0]) for row in rows]


async def list_drafts(database: Database) -> list[Delta | TagSeen]:
    rows = await database.fetch_rows("SELECT data FROM drafts ORDER BY seq")
    events: list[Event] = [decode_event(row[0]) for row in rows]
    return [event for event in events if isinstance(event, Delta | TagSeen)]
