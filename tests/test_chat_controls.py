"""Plan mode and steering, through the real server and the real CLIs."""

import json

import pytest

from tests.engines.driver import open_harness
from tests.support.anthropic import Reply, Text, ToolUse
from tests.support.server import Server
from tests.support.waiting import wait_until


@pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: BOSS}]")
def test_a_worker_of_an_agent_in_plan_mode_writes_no_file(server, model):
    target = server.root / "api.py"

    def respond(request):
        if "You are API" not in request.system_text:
            is_first = "dispatch_result" not in request.last_user_text
            return Reply(Text('<dispatch agent="API">Write it</dispatch>' if is_first else "Done."))
        if "tool_result" in json.dumps(request.body["messages"]):
            return Reply(Text("Tried."))
        return Reply(ToolUse("Write", {"file_path": str(target), "content": "x"}))

    model.responder = respond
    server.post(f"{server.get_agent_path('BOSS')}/command", text="/plan")
    [child] = server.wait_for_task(server.send_message("BOSS", "Plan the API"), "ok")["children"]
    assert (child["result"], target.exists()) == ("Tried.", False)


@pytest.mark.parametrize("engine", ["claude", "codex"])
def test_a_steer_followed_by_stop_reaches_the_model_with_the_next_message(engine, tmp_path):
    project = json.dumps({"agents": [{"id": "BOSS", "model": engine, "permission": "full"}]})
    with (
        open_harness(engine, tmp_path) as harness,
        Server(tmp_path / "server", harness.environ, {"shop": project}) as server,
    ):
        harness.run("touch started; sleep 600")
        run = server.send_message("BOSS", "Build it")
        wait_until((server.root / "started").exists)
        server.post(f"/api/tasks/{run['id']}/steer", message="Use SQLite")
        server.post(f"/api/tasks/{run['id']}/stop")
        server.wait_for_task(server.send_message("BOSS", "Go on"), "ok")
        assert harness.get_request_text().count("Use SQLite") == 1
