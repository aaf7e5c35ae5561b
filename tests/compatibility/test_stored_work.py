"""Work that the release stored continues on today's server."""

import json
import time

from tests.compatibility.released_state import create_server
from tests.support import openai
from tests.support.anthropic import Reply, Text
from tests.support.waiting import wait_until
from tests.support.webhook import open_webhook


def test_each_run_is_in_the_state_that_it_was_left_in(shared_server):
    tasks = {name: shared_server.get_task(run) for name, run in shared_server.runs.items()}
    assert {name: (task["state"], task["reason"]) for name, task in tasks.items()} == {
        "built_in": ("ok", None),
        "finished": ("ok", None),
        "worktree": ("ok", None),
        "undelivered": ("error", "failed"),
        "interrupted": ("interrupted", None),
        "running": ("interrupted", None),
        "waiting": ("waiting", "usage_limit"),
    }
    api_task, ui_task = tasks["finished"]["children"]
    assert (api_task["denied"], api_task["usage"]["cost"]) == (["make deploy"], 0.25)
    assert ui_task["artifacts"] == [{"path": "cart.html", "content": "<p>Cart</p>"}]


def test_the_interrupted_run_resumes(server, model):
    model.push(Reply(Text("All buttons are translated.")), Reply(Text("The shop is translated.")))
    server.post(f"/api/tasks/{server.runs['interrupted']}/resume")
    task = server.wait_for_task(server.runs["interrupted"], "ok")
    assert task["result"] == "The shop is translated."
    worker_request, parent_request = model.main_requests
    assert "Translate the buttons" in worker_request.text
    assert "All buttons are translated." in parent_request.last_user_text


def test_the_undelivered_result_reaches_the_parent(server, model):
    server.wait_for_task(server.send_message("LEAD", "How many?"), "ok")
    assert "There are 4217 orders." in model.main_requests[-1].last_user_text


def test_the_text_that_was_streaming_becomes_a_message(shared_server):
    messages = shared_server.get(f"{shared_server.get_agent_path('CRASHED')}/messages")
    assert messages[-1]["text"].startswith("The first table is migrated.")


def test_approvals_and_the_denial_hold(shared_server):
    project = shared_server.get("/api/projects/shop")
    permissions = {agent["id"]: agent["permission"] for agent in project["agents"]}
    assert (permissions["OPS"], permissions["AUDITOR"]) == ("full", "plan")
    assert project["warnings"] == ["Denied, so not in force: AUDITOR: permission plan → full"]


def test_only_the_wait_and_the_schedule_proposal_are_asked_again(shared_server):
    questions = {question["agent"]: question for question in shared_server.get("/api/questions")}
    assert questions.keys() == {"LIMITED", "PLANNER"}
    assert questions["LIMITED"]["kind"] == "wait"
    assert "Poll the warehouse" in questions["PLANNER"]["changes"]


def test_the_refused_schedule_is_reported_to_its_agent(server, model):
    server.wait_for_task(server.send_message("PLANNER", "What is scheduled?"), "ok")
    assert '"Poll the supplier": ' in model.main_requests[-1].last_user_text


def test_the_schedules_are_listed_and_one_runs(server, model):
    assert server.get("/api/scheduler") == {"enabled": False}
    paused, active = server.get("/api/projects/shop/schedules")
    assert (paused["state"], paused["timing"]["cron"]) == ("paused", "0 9 * * 1-5")
    assert (active["state"], active["precondition"]) == ("active", "true")
    assert 6 * 86400 < active["next"] - time.time() < 7 * 86400
    [past_run] = server.get(f"/api/schedules/{active['id']}/runs")
    assert past_run["text"] == "The log volume is full."
    server.api.put("/api/scheduler", json={"enabled": True}).raise_for_status()
    server.wait_for_task(server.post(f"/api/schedules/{active['id']}/run"), "ok")
    assert "Rotate the logs" in model.main_requests[-1].last_user_text


def test_the_worktree_merges(server):
    [worktree] = server.get("/api/projects/shop/worktrees")
    assert (server.root / "app.py").read_text() == "PRICE = 1\n"
    server.post(f"/api/worktrees/{worktree['id']}/merge")
    assert (server.root / "app.py").read_text() == "PRICE = 2\n"


def test_the_built_in_agent_continues_its_session_and_gets_the_memory(server, openai_model):
    openai_model.push(openai.Reply("Still one."))
    server.wait_for_task(server.send_message("CHAT", "And now?"), "ok")
    [request] = openai_model.requests
    messages = request.body["messages"]
    assert "PRICE = 1" in next(item["content"] for item in messages if item["role"] == "tool")
    assert "Prices are in cents." in request.prompt


def test_the_idempotency_key_returns_its_task(shared_server):
    response = shared_server.api.post(
        f"{shared_server.get_agent_path('CHAT')}/chat",
        json={"message": "What is the price?"},
        headers={"Idempotency-Key": "price-1"},
    )
    assert response.json()["id"] == shared_server.runs["built_in"]


def test_search_usage_limits_overrides_and_open_directories_are_served(shared_server):
    assert [hit["agent"] for hit in shared_server.get("/api/search", q="doubloon")] == ["CHAT"]
    usage = {row["key"]: row["usage"] for row in shared_server.get("/api/usage", by="agent")}
    assert usage["API"]["cache_write"] == 40
    assert shared_server.get("/api/limits")[0]["windows"][0]["used"] == 40
    agents = {agent["id"]: agent for agent in shared_server.get("/api/projects/shop")["agents"]}
    assert (agents["API"]["model"], agents["API"]["effort"]) == ("haiku", "low")
    slugs = [project["slug"] for project in shared_server.get("/api/projects")]
    assert slugs == ["shop", "notes-software"]


def test_the_unsent_notifications_are_sent(tmp_path, model, openai_model):
    server = create_server(tmp_path, model, openai_model)
    with open_webhook() as webhook:
        server.registry.write_text(json.dumps({"projects": ["shop"], "notify": [webhook.url]}))
        with server:
            wait_until(
                lambda: "The log volume is full." in str(webhook.received),
                explain=lambda: webhook.received,
            )
