"""Maps exceptions to status codes and JSON error responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.routing import Match

from agentui.protocol.codec import encode
from agentui.protocol.errors import (
    Conflict,
    Forbidden,
    NotFound,
    Refusal,
    TooLarge,
    UnreadableRecord,
    Unwritable,
)

STATUSES = {
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    UnreadableRecord: 500,
    Unwritable: 507,
}


@dataclass
class Error:
    """`detail` says what is wrong and what to do."""

    detail: str


def get_status_code(refusal: Refusal) -> int:
    return next((code for kind, code in STATUSES.items() if isinstance(refusal, kind)), 422)


def format_validation_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    messages = [f"{'.'.join(map(str, error['loc'])) or 'body'}: {error['msg']}" for error in errors]
    return f"The request is not valid. {'; '.join(messages[:5])}."


async def handle_refusal(_: Request, refusal: Refusal) -> Response:
    return _create_response(str(refusal), get_status_code(refusal))


async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    return _create_response(format_validation_errors(error.errors()), 422)


async def handle_wrong_method(request: Request, _: Exception) -> Response:
    """Starlette would name only the methods of the first route that has the path."""
    routes = request.app.router.routes
    allowed = ", ".join(
        method
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        if any(
            route.matches({**request.scope, "method": method})[0] is Match.FULL for route in routes
        )
    )
    if request.url.path.startswith("/static/"):  # a mount matches every method
        allowed = "GET"
    response = _create_response(f"This path takes {allowed}, not {request.method}.", 405)
    response.headers["allow"] = allowed
    return response


def _create_response(detail: str, code: int) -> Response:
    # The detail may quote the request, and so contain a lone surrogate, which `encode` accepts.
    return Response(encode(Error(detail)), code, media_type="application/json")
