"""Refuses a request that is too large, before reading it.

Starlette's own limit answers in plain text, and every error of this API is JSON.
"""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 25 * 2**20  # a 4 MB message can be six times that as JSON


class BodyLimitMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        def check_size(size: int) -> None:
            if size > MAX_BODY:
                detail = "The request is too large: a message may be 4 MB, and an upload 20 MB."
                raise HTTPException(413, detail)

        async def receive_limited() -> Message:
            nonlocal received
            check_size(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received)
            return message

        await self._app(scope, receive_limited, send)
