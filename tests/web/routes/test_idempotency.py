from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.anthropic import Hold, Reply, Text
from tests.support.server import EventStream
from tests.support.waiting import wait_until


@pytest.mark.project("agents: [{id: A, model: demo}, {id: B, model: demo}]")
def test_a_key_starts_one_task_however_often_it_is_sent(server):
    def send_chat(key="order-1", agent="A", message="Hi", **body):
        path, headers = server.get_agent_path(agent) + "/chat", {"Idempotency-Key": key}
        return server.api.post(path, json={"message": message, **body}, headers=headers)

    assert send_chat(message=" ").status_code == 422  # which does not use the key up
    with ThreadPoolExecutor(8) as pool:
        [task] = set(pool.map(lambda _: send_chat().json()["id"], range(8)))
    done = server.wait_for_task(task, "ok")

    server.restart()
    again = send_chat(agent="a", options={"no_form": False})  # the same, in other words
    assert (again.status_code, again.json()) == (202, done)
    for other in (
        send_chat(message="Bye"),
        send_chat(agent="B"),
        send_chat(options={"permission": "full"}),
    ):
        assert other.status_code == 422
        assert f"started task {task}" in other.json()["detail"]
    assert [send_chat(key).status_code for key in ("", "k" * 256)] == [422, 422]

    headers = {"Idempotency-Key": "order-1", "Accept": "text/event-stream"}
    replay = server.api.post(
        server.get_agent_path("A") + "/chat", json={"message": "Hi"}, headers=headers
    )
    states = [event["state"] for event in EventStream(replay) if event["type"] == "task"]
    assert states == ["queued", "running", "ok"]
    assert [run["id"] for run in server.get("/api/projects/shop/runs")] == [task]
    assert send_chat("order-2").json()["id"] != task


DEMO_TEAM = "agents: [{id: A, model: demo}, {id: B, model: demo, parents: A}]"
SCHEDULES = "/api/projects/shop/schedules"


def post_twice(server, path, between=lambda response: None, **body):
    """Send one request twice with one key, calling `between` with the first response."""
    responses = []
    for _ in range(2):
        response = server.api.post(path, json=body, headers={"Idempotency-Key": f"key {path}"})
        assert response.is_success, response.text
        responses.append(response.json())
        between(responses[0])
    return responses


def count_runs(server):
    return len(server.get("/api/projects/shop/runs"))


def test_a_repeated_command_takes_effect_once(serve):
    workflow = {".agentui/workflows/greet.md": "Greet $ARGUMENTS"}
    server = serve(shop={".agentui/project.yaml": DEMO_TEAM, **workflow})
    path = server.get_agent_path("A") + "/command"
    for text in ("/dispatch B Hi", "/greet Ann", "/schedule 2h Look", "/track 2h Win", "/plan"):
        for _ in range(2):
            response = server.api.post(path, json={"text": text}, headers={"Idempotency-Key": text})
            assert response.is_success, response.text
    assert count_runs(server) == 2
    assert len(server.get(SCHEDULES)) == 2
    assert server.get("/api/projects/shop")["agents"][0]["permission"] == "plan"


@pytest.mark.project("agents: [{id: A}, {id: B, parents: A}]")
def test_a_repeated_retry_or_dispatch_starts_one_task(server):
    task = server.wait_for_task(server.send_message("A", "Hi"), "ok")
    first, second = post_twice(server, f"/api/tasks/{task['id']}/retry")
    assert first["id"] == second["id"]
    assert count_runs(server) == 2
    post_twice(server, f"/api/tasks/{task['id']}/dispatch", agent="B", message="Build")
    assert len(server.get_task(task)["children"]) == 1


@pytest.mark.project("agents: [{id: A}]")
def test_a_repeated_steer_reaches_the_model_once(server, model):
    model.push(Reply(Text("Busy"), hold := Hold()))
    task = server.send_message("A", "Hi")
    wait_until(lambda: model.main_requests)
    post_twice(server, f"/api/tasks/{task['id']}/steer", message="Use tabs")
    hold.release()
    server.wait_for_task(task, "ok")
    assert str(model.main_requests[-1].body["messages"]).count("Use tabs") == 1


@pytest.mark.project("agents: [{id: A}]")
def test_a_repeated_request_creates_one_schedule_and_runs_it_once(server):
    schedule, _ = post_twice(server, SCHEDULES, agent="A", prompt="Look", every="2h")
    assert len(server.get(SCHEDULES)) == 1
    post_twice(server, f"/api/schedules/{schedule['id']}/run", between=server.wait_for_task)
    assert count_runs(server) == 1


@pytest.mark.project("agents: [{id: A}]")
def test_a_repeated_draft_request_starts_one_task(server):
    post_twice(server, "/api/projects/shop/drafts", id="B", parents=["A"], by="parent")
    assert count_runs(server) == 1


@pytest.mark.project(DEMO_TEAM)
def test_pruning_deletes_the_key_of_a_deleted_schedule(server):
    schedule, _ = post_twice(server, SCHEDULES, agent="A", prompt="Look", every="2h")
    server.post("/api/prune", keep_days=1)
    assert post_twice(server, SCHEDULES, agent="A", prompt="Look", every="2h")[0] == schedule
    server.api.delete(f"/api/schedules/{schedule['id']}")
    server.post("/api/prune", keep_days=1)
    post_twice(server, SCHEDULES, agent="A", prompt="Another request", every="2h")
    assert [schedule["prompt"] for schedule in server.get(SCHEDULES)] == ["Another request"]
