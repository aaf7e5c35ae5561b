"""The baseline for startup and idle cost: the same libraries, with no AgentUI code."""

import asyncio
import socket

import uvicorn
from fastapi import FastAPI
from sse_starlette import EventSourceResponse

app = FastAPI()


@app.get("/api/events")
async def stream_events():
    async def wait_forever():
        yield await asyncio.Future()

    return EventSourceResponse(wait_forever())


@app.get("/{path:path}")
async def get_empty_response(path: str):
    return {}


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/#token=none", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
