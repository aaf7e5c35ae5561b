"""What holds for every route, including those added later."""

import re
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount, WebSocketRoute

from agentui.system import process_ancestry
from agentui.web.app import create_app
from agentui.web.middleware.idle_shutdown import RETIRE
from tests.support.fake_engine import AppHarness

DOCS = Path(__file__).parents[2] / "docs"
PUBLIC = {"/", "/health", "/static"}
AUTHORIZED_HEADERS = {"host": "localhost", "authorization": "Bearer token"}


@pytest.fixture
async def web(tmp_path):
    async with AppHarness(tmp_path, "agents: [{id: BOSS}]") as team:
        yield create_app(team.app, "token")


def get_api(web):
    return web if isinstance(web, FastAPI) else get_api(web._app)


def iter_routes(web):
    """Includes routes that are not in the OpenAPI document. A WebSocket has no method."""
    for route in iter_route_contexts(get_api(web).routes):
        if isinstance(route.original_route, WebSocketRoute):
            yield None, route.path
        else:
            methods = ["GET"] if isinstance(route.original_route, Mount) else route.methods
            yield from ((method, route.path) for method in methods)


async def get_status(web, method, path, headers):
    sent, path = [], re.sub(r"\{[^}]+\}", "shop", path)

    async def receive():
        return {"type": "http.request" if method else "websocket.connect"}

    async def send(message):
        assert message["type"] != "websocket.accept"
        sent.append(message)

    scope = {"type": "http", "method": method} if method else {"type": "websocket"}
    scope |= {"path": path, "query_string": b"", "subprotocols": []}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
    await web(scope, receive, send)
    return sent[0]["status"]


async def test_every_route_checks_host_origin_and_token(web):
    all_routes = [*iter_routes(web), ("POST", RETIRE)]
    assert {(None, "/api/ws"), ("GET", "/metrics"), ("GET", "/api/openapi.json")} < {*all_routes}
    for method, path in all_routes:
        cases = [
            (AUTHORIZED_HEADERS | {"host": "other.example"}, 403),
            (AUTHORIZED_HEADERS | {"origin": "http://other.example"}, 403),
        ]
        if path not in PUBLIC:
            cases += [
                ({"host": "localhost"}, 401),
                (AUTHORIZED_HEADERS | {"authorization": "Bearer t"}, 401),
            ]
        for headers, expected in cases:
            assert await get_status(web, method, path, headers) == expected, (method, path, headers)
    assert await get_status(web, "GET", "/api/projects", AUTHORIZED_HEADERS) == 200


async def test_write_routes_reject_an_agents_program(web):
    write_routes = [
        (method, path) for method, path in iter_routes(web) if method not in ("GET", "HEAD")
    ]
    for method, path in write_routes:
        if not path.startswith("/api/caller/"):
            headers = AUTHORIZED_HEADERS | {process_ancestry.HEADER: "0 abc"}
            assert await get_status(web, method, path, headers) == 403, (method, path)


def is_typed(schema):
    """Not `Any`, nor a list or dict of it."""
    if schema.get("type") == "array":
        return is_typed(schema.get("items", {}))
    if schema.get("type") == "object" and "properties" not in schema:
        values = schema.get("additionalProperties")
        return isinstance(values, dict) and is_typed(values)
    if "anyOf" in schema:
        return all(map(is_typed, schema["anyOf"]))
    return not {"type", "$ref", "oneOf"}.isdisjoint(schema)


async def test_every_route_has_a_typed_response_errors_and_docs(web):
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    prefixes = {"A": "/api/projects/{}/agents/{}", "P": "/api/projects/{}"}
    documented = {
        (method, re.sub(r"\{[^}]*\}", "{}", prefixes.get(start, "") + rest))
        for methods, start, rest in re.findall(r"`((?:[A-Z]{3,},? )+)([AP]?)([^`? ]*)", manual)
        for method in re.findall(r"\w+", methods)
    }
    paths, problems = get_api(web).openapi()["paths"], []
    for method, path in iter_routes(web):
        if method in (None, "HEAD") or path in ("/", "/static", "/api/openapi.json"):
            continue
        operation = paths.get(path.replace(":path}", "}"), {}).get(method.lower(), {})
        responses = operation.get("responses", {})
        bodies = [
            response.get("content") for code, response in responses.items() if code in "200 201 202"
        ]
        missing = {
            "a docstring": not operation.get("description"),
            "its errors": "403" not in responses,
            "a typed reply": not (bodies or "204" in responses)
            or not all(
                body and all(is_typed(media.get("schema", {})) for media in body.values())
                for body in bodies
            ),
            "a row in docs/": (method, re.sub(r"\{[^}]*\}", "{}", path)) not in documented,
        }
        problems += [
            f"{method} {path} lacks {requirement}"
            for requirement, is_missing in missing.items()
            if is_missing
        ]
    assert not problems, "\n".join(problems)
    ids = [operation["operationId"] for item in paths.values() for operation in item.values()]
    assert len(ids) == len(set(ids))
