"""Delivers stored events to the JSON log and the trace exporter, if they are enabled."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress

from agentui.monitoring import logs
from agentui.protocol.errors import Unwritable
from agentui.protocol.events import Event
from agentui.store import events
from agentui.store.store import Store
lazy from agentui.monitoring.otlp import Exporter

log = logging.getLogger(__name__)


@asynccontextmanager
async def subscribe_monitors(store: Store, *, json_log: bool) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        if json_log:
            await stack.enter_async_context(_subscribe(store, logs.LOGGED_TYPES, logs.log_event))
        if _is_tracing_enabled():
            try:
                exporter = Exporter(store.database)
            except ImportError:  # the variable may be set for other programs
                log.warning("No traces are sent, since AgentUI's extra `otlp` is not installed.")
            else:
                stack.push_async_callback(exporter.close)
                await stack.enter_async_context(_subscribe(store, ["task"], exporter.export))
        yield


def _is_tracing_enabled() -> bool:
    get = os.environ.get
    disabled = (
        get("OTEL_SDK_DISABLED", "").lower() == "true" or get("OTEL_TRACES_EXPORTER") == "none"
    )
    return not disabled and any(
        get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_")
    )


@asynccontextmanager
async def _subscribe(
    store: Store, types: Collection[str], handle_event: Callable[[Event], Awaitable[None]]
) -> AsyncIterator[None]:
    """Call `handle_event` for each event. It reads the stored log, so lag never drops events."""
    last_seq = store.opened_at

    async def catch_up() -> None:
        nonlocal last_seq
        async for event in events.iter_events(store.database, last_seq, store.feed.head, types):
            try:
                await handle_event(event)
            except Exception:
                log.exception("Could not report event %d", event.seq)
            last_seq = event.seq

    async def watch_commits() -> None:
        head = store.feed.head
        await catch_up()
        async with aclosing(store.feed.subscribe(head)) as commits:
            async for commit in commits:
                if any(entry.type in types or entry.type == "reset" for entry in commit):
                    await catch_up()

    watcher = asyncio.create_task(watch_commits())
    try:
        yield
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])
        with suppress(Unwritable):
            await store.commit()
        await catch_up()
