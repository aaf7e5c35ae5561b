"""Performing a request at most once for an idempotency key."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable

from agentui.protocol.errors import Invalid
from agentui.protocol.records import Task
from agentui.store import idempotency, records
from agentui.store.store import Store


class IdempotencyGuard:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = asyncio.Lock()

    async def perform_once(
        self, key: str | None, request: object, action: Callable[[], Awaitable[str]]
    ) -> str:
        """Call `action` unless `key` was used, and return its result or the earlier one.

        `request` is the request body, as JSON. `action` returns the id of the task, schedule or
        conversation that it created or changed. It must not suspend after that change: the key
        then joins the same commit, so a crash keeps both or neither.
        """
        if key is None:
            return await action()
        digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        async with self._lock:
            await self._store.commit()
            record = idempotency.find_key(self._store.database, key)
            if record is None:
                record = idempotency.IdempotencyRecord(digest, await action())
                idempotency.add_key(self._store, key, record)
        if record.digest != digest:
            raise Invalid(
                f"That idempotency key started "
                f"{idempotency.describe_use(self._store.database, record)}, "
                "from a different request. Send the same request again, or use a new key."
            )
        return record.target_id

    async def create_task_once(
        self, key: str | None, request: object, start: Callable[[], Task]
    ) -> Task:
        """`perform_once` for a `start` that creates a task. Returns that task."""
        created: list[Task] = []

        async def create_task() -> str:
            created.append(start())
            return created[0].id

        task_id = await self.perform_once(key, request, create_task)
        return created[0] if created else records.get_task(self._store.database, task_id)
