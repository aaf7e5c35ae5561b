"""Sends authenticated requests to the server, and converts its error responses to exceptions."""

import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any

import httpx2

from agentui.client.launcher import SERVER_START_TIMEOUT, Unreachable, find_or_start_server
from agentui.protocol.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooLarge,
    Unwritable,
)
from agentui.system import process_ancestry
from agentui.system.state_directory import ServerAddress, StateDirectory

ERRORS_BY_STATUS = {
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    422: Invalid,
    507: Unwritable,
}
RECONNECT_DELAY = 0.05  # seconds

log = logging.getLogger(__name__)


class Transport:
    def __init__(self, address: ServerAddress | None, timeout: float | None) -> None:
        self.has_fixed_address = address is not None
        self.address = address or find_or_start_server(StateDirectory.locate())
        # Loopback has no TLS and no proxy, and loading certificates is slow.
        self._http = httpx2.Client(
            verify=False,
            trust_env=False,
            timeout=httpx2.Timeout(timeout, connect=timeout or SERVER_START_TIMEOUT),
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> bytes:
        """Return the body of a successful response. `options` are httpx2's."""
        with self.stream(method, path, **options) as response:
            return response.read()

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        """Yield a successful response whose body has not been read."""
        try:
            with closing(self._send(method, path, **options)) as response:
                log.debug("%s %s%s: %s", method, self.address.url, path, response.status_code)
                if not response.is_success:
                    raise _to_error(response)
                yield response
        except httpx2.TransportError as error:
            raise Unreachable(f"Lost the server at {self.address.url}: {error}") from None

    @asynccontextmanager
    async def stream_async(self, path: str, **params: str | int) -> AsyncIterator[httpx2.Response]:
        """GET `path` without a thread, so that it can be cancelled. It starts no server."""
        url, headers = self.address.url + path, self._build_authorization_header()
        async with (
            httpx2.AsyncClient(verify=False, trust_env=False, timeout=None) as http,
            http.stream("GET", url, params=params, headers=headers) as response,
        ):
            if not response.is_success:
                raise Unreachable(f"The server refused the stream ({response.status_code}).")
            yield response

    def _build_authorization_header(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.address.token}"}

    def _send(
        self, method: str, path: str, idempotency_key: str | None = None, **options: Any
    ) -> httpx2.Response:
        deadline = time.monotonic() + SERVER_START_TIMEOUT
        while True:
            headers = self._build_authorization_header()
            headers[process_ancestry.HEADER] = process_ancestry.build_ancestry_header()
            if idempotency_key is not None:
                headers["idempotency-key"] = idempotency_key
            url = self.address.url + path
            try:
                request = self._http.build_request(method, url, headers=headers, **options)
                return self._http.send(request, stream=True)
            except UnicodeEncodeError:
                raise Invalid("The text is not valid UTF-8.") from None
            except httpx2.ConnectError:  # nothing was sent, so a retry is safe
                if self.has_fixed_address or time.monotonic() > deadline:
                    raise
                time.sleep(RECONNECT_DELAY)
                self.address = find_or_start_server(StateDirectory.locate())


def _to_error(response: httpx2.Response) -> Refusal:
    response.read()
    try:
        detail = response.json()["detail"]
    except ValueError, KeyError, TypeError:
        detail = f"The server failed ({response.status_code}). Its log says why."
    return ERRORS_BY_STATUS.get(response.status_code, Refusal)(detail)
