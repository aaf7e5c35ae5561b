"""Several vendors' real CLIs in one run, through the real server."""

import json
import sys
import time

import pytest

from tests.support import anthropic, clis, openai
from tests.support.waiting import wait_until

ECHO_COMMAND = [sys.executable, "-c", "import sys; print('heard:', sys.stdin.read())"]


@pytest.fixture
def openai_model():
    """The model behind codex and grok."""
    with openai.ModelServer() as model:
        yield model


@pytest.fixture
def team(serve, openai_model, tmp_path):
    def start(*agents):
        home = tmp_path / "server-0/home"
        env = clis.codex(home, openai_model) | clis.grok(home, openai_model)
        return serve(shop=json.dumps({"agents": agents}), env=env)

    return start


def build_reply(text):
    return anthropic.Reply(anthropic.Text(text))


def get_child_results(task):
    return {child["agent"]: (child["engine"], child["result"]) for child in task["children"]}


def test_a_claude_boss_runs_a_codex_worker_and_a_grok_worker(team, model, openai_model):
    server = team(
        {"id": "BOSS"},
        {"id": "API", "parents": "BOSS", "model": "codex"},
        {"id": "UI", "parents": "BOSS", "model": "grok"},
    )
    model.push(
        build_reply('<dispatch agent="API">one</dispatch>\n<dispatch agent="UI">two</dispatch>')
    )
    openai_model.responder = lambda request: openai.Reply(f"by {request.api}")
    task = server.wait_for_task(server.send_message("BOSS", "Ship it."), "ok")
    assert get_child_results(task) == {"API": ("codex", "by responses"), "UI": ("grok", "by chat")}
    results = model.main_requests[-1].last_user_text
    assert "by responses" in results and "by chat" in results
    assert [child["usage"]["output"] for child in task["children"]] == [10, 10]


def test_a_codex_boss_runs_a_claude_worker(team, model, openai_model):
    server = team({"id": "BOSS", "model": "codex"}, {"id": "API", "parents": "BOSS"})
    openai_model.push(openai.Reply('<dispatch agent="API">Build it</dispatch>', chunk=3))
    model.push(build_reply("built"))
    task = server.wait_for_task(server.send_message("BOSS", "Ship it."), "ok")
    assert (task["engine"], get_child_results(task)) == ("codex", {"API": ("claude", "built")})
    assert "built" in openai_model.requests[-1].prompt


def test_claude_at_its_limit_fails_over_to_codex_with_a_recap(team, model, openai_model):
    server = team({"id": "BOSS", "fallback": ["codex"]})
    model.push(build_reply("The walrus is fed."))
    server.wait_for_task(server.send_message("BOSS", "Feed it."), "ok")
    model.responder = lambda request: anthropic.usage_limit(time.time() + 600)
    task = server.wait_for_task(server.send_message("BOSS", "Now the otter."), "ok")
    assert (task["engine"], task["result"]) == ("codex", "ok")
    prompt = openai_model.requests[-1].prompt
    assert "The walrus is fed." in prompt and "Now the otter." in prompt

    request_count = len(model.main_requests)
    assert (
        server.wait_for_task(server.send_message("BOSS", "And the seal."), "ok")["engine"]
        == "codex"
    )
    assert len(model.main_requests) == request_count


def test_codex_at_its_limit_waits_until_its_window_resets(team, openai_model):
    server = team({"id": "BOSS", "model": "codex"})
    window = {"used-percent": 100, "window-minutes": 300, "reset-at": openai_model.resets}
    openai_model.headers = {f"x-codex-primary-{name}": str(value) for name, value in window.items()}
    openai_model.push(openai.Reply(failure="usage_limit"))
    task = server.wait_for_task(server.send_message("BOSS", "Go."), "waiting")
    assert task["reason"] == "usage_limit" and 0 <= task["until"] - openai_model.resets <= 10
    [limits] = server.get("/api/limits")
    assert limits["windows"] == [{"minutes": 300, "used": 100, "resets": openai_model.resets}]


def test_a_change_of_engine_passes_a_recap_and_no_session(team, openai_model):
    server = team({"id": "BOSS", "model": "codex"})
    openai_model.push(openai.Reply("The walrus is fed."))
    server.wait_for_task(server.send_message("BOSS", "Feed it."), "ok")
    with server.open_events() as events:
        (server.root / ".agentui/project.yaml").write_text("agents: [{id: BOSS, model: grok}]")
        server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
        wait_until(lambda: server.get("/api/projects/shop")["agents"][0]["engine"] == "grok")
        assert server.wait_for_task(server.send_message("BOSS", "Go on."), "ok")["engine"] == "grok"
        # Given codex's session, grok would first have failed to resume it.
        assert (
            "grok takes over from codex" in events.read_until(type="notice", kind="recap")["text"]
        )
    assert "The walrus is fed." in openai_model.requests[-1].prompt


def test_an_engine_added_to_the_registry_works_without_a_restart_and_gets_a_recap(serve):
    server = serve(shop="agents: [{id: BOSS, model: mine, permission: full}]")
    with server.registry.open("a") as registry:
        registry.write(f"engines: {json.dumps({'mine': {'command': ECHO_COMMAND}})}\n")
    wait_until(lambda: not server.get("/api/projects/shop")["error"])
    assert (
        "walrus"
        in server.wait_for_task(server.send_message("BOSS", "Feed the walrus."), "ok")["result"]
    )
    assert (
        "Feed the walrus."
        in server.wait_for_task(server.send_message("BOSS", "Again."), "ok")["result"]
    )
