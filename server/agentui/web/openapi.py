"""What the OpenAPI document says beyond the routes' signatures: the token, errors and streams."""

from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from agentui.web.errors import Error
from agentui.web.middleware.security import is_public

Json = dict[str, Any]

ERRORS = {
    "400": "The body cannot be read.",
    "401": "The token is missing or wrong.",
    "403": "The Host or Origin is foreign, or an agent asks for what only the user may do.",
    "404": "The request names something that does not exist.",
    "409": "The present state does not allow it.",
    "413": "The request is past a stated limit.",
    "422": "The request is not valid, or the project's files are not.",
    "507": "The disk write failed.",
}
TEXT = {"schema": {"type": "string"}}
EVENTS = {
    "text/event-stream": {
        "schema": {"type": "string", "description": "Each `data:` line is an `Event`, as JSON."}
    }
}


def describe_responses(*media_types: str) -> dict[int | str, Json]:
    """The `responses` of a route whose reply is not JSON."""
    return {200: {"content": dict.fromkeys(media_types, TEXT)}}


def build_operation_id(route: APIRoute) -> str:
    return route.name.lstrip("_")


class Api(FastAPI):
    def openapi(self) -> Json:
        if self.openapi_schema is None:
            _complete_document(super().openapi())
        return super().openapi()


def _complete_document(document: Json) -> None:
    components = document["components"]
    schemas = components["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]  # never sent
    schemas["Error"] = TypeAdapter(Error).json_schema()
    schemas["Event"] = schemas["Page"]["properties"]["events"]["items"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    components["responses"] = {
        code: {"description": text, "content": content} for code, text in ERRORS.items()
    }
    for path, item in document["paths"].items():
        for method, operation in item.items():
            operation["security"] = [] if is_public(path) else [{"token": []}]
            for code in _list_error_codes(path, method, operation):
                operation["responses"][code] = {"$ref": f"#/components/responses/{code}"}


def _list_error_codes(path: str, method: str, operation: Json) -> list[str]:
    if is_public(path):
        return ["403"]
    codes = ["401", "403"]
    if method != "get" or "parameters" in operation:
        codes += ["404", "409", "422", "507"]
    if "requestBody" in operation:
        codes += ["400", "413"]
    return sorted(codes)
