"""Findings that a whole project shares."""

from agentui.protocol.errors import NotFound
from agentui.protocol.events import Memory
from agentui.protocol.records import Task
from agentui.store import memories
from agentui.store.store import Store


class ProjectMemories:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add_memory(self, task: Task, text: str) -> None:
        self._store.append_event(task.stamp(Memory(id=self._store.seq + 1, text=text)))

    async def delete_memory(self, project: str, id: int) -> None:
        if not await memories.has_memory(self._store.database, project, id):
            raise NotFound(f"{project} has no memory {id}.")
        self._store.append_event(Memory(project=project, id=id, text="", forgotten=True))
        await self._store.commit()
