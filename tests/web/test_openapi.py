"""Schemathesis, against a server that can run nothing but the demo engine.

It is short and seeded. `--hypothesis-profile explore --timeout 0` tries many more requests.
"""

import json
import re
import shutil

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from agentui.engines.registry import EngineRegistry
from tests.support.server import Server

TEAM = "agents: [{id: BOSS, model: demo}, {id: API, parents: BOSS, model: demo}]"
ENDLESS = ("/api/events", "/api/files/changes")
COMMANDS = {"precondition", "check", "setup", "command"}  # fields that a shell would run
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def server(tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    environment = {"HOME": str(tmp_path), "PATH": str(programs)}
    server = Server(tmp_path / "server", environment, {"shop": TEAM})
    absent = {name: {"command": ["absent"]} for name in EngineRegistry({}).names if name != "demo"}
    server.registry.write_text(f"{server.registry.read_text()}engines: {json.dumps(absent)}\n")
    with server:
        yield server
    assert "Traceback" not in server.log, server.log


def confine_value(value):
    """No generated text may be run, or name an address or a path outside the test's directory."""
    match value:
        case str():
            return re.sub(r"^\W*[/~]|\.\.|:(?=/)|@", "_", value)
        case list():
            return [confine_value(element) for element in value]
        case dict():
            kept = {confine_value(key): confine_value(element) for key, element in value.items()}
            return kept | dict.fromkeys(COMMANDS & kept.keys(), "true")
    return value


def test_every_response_conforms_to_the_openapi_document(server):
    assert [element["name"] for element in server.get("/api/engines") if element["installed"]] == [
        "demo"
    ]
    task = server.wait_for_task(server.send_message("BOSS", "Hi"), "ok")
    ids = {"agents": "API", "tasks": task["id"], "runs": task["id"], "engines": "demo"}
    ids |= {"projects": "shop", "conversations": task["conversation"]}
    schema = schemathesis.openapi.from_dict(server.get("/api/openapi.json"))
    schema.validate()
    headers = {"Authorization": f"Bearer {server.token}"}
    exploring = not settings().derandomize
    faults, statuses = [], set()

    def fuzz(operation):
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]
        names = re.findall(r"(\w+)/\{(\w+)\}", operation.path)
        real = {name: ids[kind] for kind, name in names if kind in ids}

        @settings(
            max_examples=60 if exploring else 2,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(modes) if exploring else modes[0], st.integers(0, 4))
        def send(case, chance):
            case.body, case.query = confine_value(case.body), confine_value(case.query)
            if real and chance < 4:
                case.path_parameters = {**case.path_parameters, **real}
            response = case.call(server.url, headers=headers, timeout=60)
            statuses.add(response.status_code)
            try:
                case.validate_response(response, checks=CHECKS)
            except BaseExceptionGroup as group:
                faults.append(f"{operation.label}: {str(group.exceptions[0])[:600]}")

        send()

    operations = [element.ok() for element in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda element: element.method.lower() == "delete"):
        if operation.path not in ENDLESS:
            fuzz(operation)
    assert not faults, "\n".join(dict.fromkeys(faults))
    assert {200, 204, 404, 409, 422} <= statuses
    wrong = server.api.patch("/api/scheduler")
    assert (wrong.status_code, wrong.headers["allow"]) == (405, "GET, PUT")
    assert server.api.post("/static/main.js").headers["allow"] == "GET"
