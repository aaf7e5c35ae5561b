"""Checks the Host, Origin and token of a request, and sets security headers."""

import hmac
from collections.abc import Callable, Collection
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("localhost", "127.0.0.1", "::1")

# A route may set its own, as the one that serves workspace files does.
HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob:; frame-src blob:; object-src 'none'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


class SecurityMiddleware:
    def __init__(
        self, app: ASGIApp, token: str, allowed_hosts: Callable[[], Collection[str]]
    ) -> None:
        self._app, self._token, self._allowed_hosts = app, token.encode(), allowed_hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        error_response = None if scope["type"] == "lifespan" else self._check_request(scope)
        await (error_response or self._app)(scope, receive, send_with_headers)

    def _check_request(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Any port, since `ssh -L` changes it. Any other name could be DNS rebinding.
        if _parse_hostname(host) not in (*LOOPBACK, *map(_parse_hostname, self._allowed_hosts())):
            return _create_error_response(
                403, "Unknown Host. Use localhost, or list the name in allowed_hosts."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return _create_error_response(403, "Requests from other sites are refused.")
        if scope["type"] == "http" and is_public(scope["path"]):
            return None
        if not hmac.compare_digest(_get_token(scope, headers).encode(), self._token):
            return _create_error_response(
                401, "The token is missing or wrong. `agentui open` prints it."
            )
        return None


def is_public(path: str) -> bool:
    """The page's own files hold nothing private. Every other path needs the token."""
    return path in ("/", "/health") or path.startswith("/static/")


def _get_token(scope: Scope, headers: Headers) -> str:
    # The one header that a browser lets a page set on a WebSocket is its list of subprotocols.
    for offered in scope.get("subprotocols", ()):
        if offered.startswith("bearer."):
            return unquote(offered.removeprefix("bearer."))
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _parse_hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or "?"
    except ValueError:
        return "?"


def _create_error_response(status: int, detail: str) -> JSONResponse:
    challenge = {"www-authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, challenge)
