"""Runs an ASGI app on loopback until a signal stops it."""

import asyncio
import errno
import gc
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import uvicorn
from sse_starlette.sse import AppStatus
from starlette.types import ASGIApp
lazy from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from agentui.protocol.errors import Conflict, Invalid
from agentui.web.middleware.body_limit import MAX_BODY

HOST = "127.0.0.1"
_GC_THRESHOLDS = gc.get_threshold()


def create_listener(port: int) -> socket.socket:
    """Port 0 picks a free one."""
    # asyncio turns off Nagle's delay only for a socket that names its protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((HOST, port))
        listener.listen(socket.SOMAXCONN)
    except OSError as error:
        listener.close()
        advice = "Choose another with --port, or let --port 0 pick one."
        if error.errno == errno.EADDRINUSE:
            raise Conflict(f"Another program is using port {port}. {advice}") from None
        raise Invalid(f"Cannot listen on port {port}: {error.strerror}. {advice}") from None
    return listener


def limit_startup_collections() -> None:
    """Collect only young objects until `serve_until_stopped`: the older ones stay alive."""
    gc.set_threshold(4_000, 1_000)


async def serve_until_stopped(app: ASGIApp, listener: socket.socket, stop: asyncio.Event) -> None:
    async def exit_when_stopped() -> None:
        await stop.wait()
        server.should_exit = AppStatus.should_exit = True  # the latter ends the event streams

    config = uvicorn.Config(
        app,
        http="httptools",
        ws=cast("type[asyncio.Protocol]", _create_websocket_protocol),
        ws_max_size=MAX_BODY,
        ws_per_message_deflate=False,
        log_config=None,
        lifespan="off",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_graceful_shutdown=1,
    )
    gc.freeze()  # a full collection would stall every stream to walk what was imported
    gc.set_threshold(*_GC_THRESHOLDS)
    server = _Server(config)
    async with asyncio.TaskGroup() as group:
        group.create_task(exit_when_stopped())
        await server.serve([listener])


def _create_websocket_protocol(**options: Any) -> asyncio.Protocol:
    """Given the class itself, uvicorn would load its library at launch."""
    return WebSocketsSansIOProtocol(**options)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again on its way out, before the app has closed."""
        yield
