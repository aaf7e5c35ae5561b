"""What the server reports of a task, and of its model, is what the CLI did."""

import json

import pytest

from tests.engines.driver import FAKE_ACP
from tests.support import claude
from tests.support.server import Server
from tests.support.waiting import wait_until


@pytest.fixture
def acp_server(tmp_path, model):
    project = """
    stall_timeout: 5s
    agents: [{id: FROZEN, model: fake, permission: full}]
    """
    backed_up = "agents: [{id: DEV, model: fake, permission: full, fallback: [claude]}]"
    environment = claude.build_environment(tmp_path / "home", model)
    server = Server(tmp_path / "server", environment, {"shop": project, "blog": backed_up})
    with server.registry.open("a") as registry:
        registry.write(f"engines: {json.dumps({'fake': {'acp': FAKE_ACP}})}\n")
    with server:
        for question in server.get("/api/questions"):
            server.post(f"/api/questions/{question['id']}", allow=True)
        yield server


def test_a_cli_that_freezes_in_a_tool_call_ends_the_task_as_stalled(acp_server):
    task = acp_server.wait_for_task(acp_server.send_message("FROZEN", "freeze"), "error")
    assert task["reason"] == "stalled" and "frozen for 5 s" in task["error"]


def test_copilots_error_fails_over(acp_server, model):
    task = acp_server.wait_for_task(acp_server.send_message("DEV", "copilot-401", "blog"), "ok")
    assert (task["engine"], task["result"]) == ("claude", "ok")
    assert "copilot-401" in model.main_requests[-1].text


def get_request_model(server, model):
    server.wait_for_task(server.send_message("DEV", "Go."), "ok")
    return model.main_requests[-1].body["model"]


@pytest.mark.project("agents: [{id: DEV}]")
def test_model_default_holds_after_a_restart(server, model):
    default = get_request_model(server, model)
    overrides = f"{server.get_agent_path('DEV')}/overrides"
    server.api.put(overrides, json={"model": "opus"}).raise_for_status()
    assert default != get_request_model(server, model)
    server.api.put(overrides, json={"model": None}).raise_for_status()
    server.restart()
    assert get_request_model(server, model) == default


@pytest.mark.project("agents: [{id: DEV, claude_model: opus}]")
def test_a_model_that_is_removed_from_project_yaml_stops_running(server, model):
    assert "opus" in get_request_model(server, model)
    (server.root / ".agentui/project.yaml").write_text("agents: [{id: DEV}]")
    wait_until(lambda: server.get("/api/projects/shop")["agents"][0]["model"] is None)
    assert "sonnet" in get_request_model(server, model)
