"""Reading a project's memories, newest first."""

from agentui.protocol.codec import decode
from agentui.protocol.events import Memory
from agentui.store.database import Database

MAX_NEW_MEMORIES = 100  # more than fit in any prompt


def list_memories_after(database: Database, project: str, id: int) -> list[Memory]:
    sql = "SELECT data FROM memories WHERE project = ? AND id > ? ORDER BY id DESC LIMIT ?"
    return [
        decode(Memory, row[0])
        for row in database.fetch_rows_sync(sql, project, id, MAX_NEW_MEMORIES)
    ]


async def search_memories(
    database: Database, project: str, query: str, before: int, limit: int
) -> list[Memory]:
    """Return the memories that contain every word of `query`."""
    words = query.casefold().split()
    sql = f"""
        SELECT data FROM memories WHERE project = ? AND id < ?
        {"AND instr(folded, ?) " * len(words)} ORDER BY id DESC LIMIT ?
    """
    rows = await database.fetch_rows(sql, project, before, *words, limit)
    return [decode(Memory, row[0]) for row in rows]


async def has_memory(database: Database, project: str, id: int) -> bool:
    sql = "SELECT 1 FROM memories WHERE project = ? AND id = ?"
    return bool(await database.fetch_rows(sql, project, id))
