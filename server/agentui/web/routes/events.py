"""The server-sent event stream."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Query
from sse_starlette import EventSourceResponse

from agentui.protocol.codec import EncodedEvent, decode
from agentui.protocol.events import TaskChanged
from agentui.protocol.states import UNFINISHED
from agentui.store.feed import EventFeed
from agentui.store.transcripts import LATEST
from agentui.web import openapi
from agentui.web.dependencies import (
    StoreDependency,
)

router = APIRouter(prefix="/api", tags=["events"])

HEARTBEAT_INTERVAL = 15  # seconds


@router.get(
    "/events", response_class=EventSourceResponse, responses={200: {"content": openapi.EVENTS}}
)
async def stream_events(
    store: StoreDependency,
    after: Annotated[int | None, Query(ge=0, le=LATEST)] = None,
    run: str | None = None,
) -> EventSourceResponse:
    """Every event after that `seq`, or from now, and then each as it happens.

    With `run`, only that run's events, and the stream closes at the next end of the run.
    """
    return create_event_stream(store.feed, store.feed.head if after is None else after, run or None)


def create_event_stream(feed: EventFeed, after: int, run: str | None = None) -> EventSourceResponse:
    """Every event after that seq, or those of one run until it ends."""

    async def generate_frames() -> AsyncIterator[bytes]:
        yield b": open\n\n"
        async with aclosing(feed.subscribe(after)) as commits:
            async for commit in commits:
                entries = [
                    entry for entry in commit if run in (None, entry.run) or _is_reset(entry)
                ]
                if entries:  # one write for each commit
                    yield "".join(f"data: {entry.data}\n\n" for entry in entries).encode()
                if run and any(_is_reset(entry) or _is_run_end(entry, run) for entry in entries):
                    return

    return EventSourceResponse(generate_frames(), ping=HEARTBEAT_INTERVAL, sep="\n")


def _is_reset(entry: EncodedEvent) -> bool:
    return entry.type == "reset"


def _is_run_end(entry: EncodedEvent, run: str) -> bool:
    task = decode(TaskChanged, entry.data) if entry.type == "task" else None
    return task is not None and task.id == run and task.state not in UNFINISHED
