import json

import pytest

from tests.support.anthropic import Hold, Reply, Text
from tests.support.server import EventStream

pytestmark = pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: BOSS}]")
BOSS = "/api/projects/shop/agents/boss"


def test_bad_input_is_refused_with_its_cause_and_stores_nothing(server):
    cases = [
        (f"{BOSS}/chat", '{"message": "  "}', 422, "empty"),
        (f"{BOSS}/chat", '{"mesage": "hi"}', 422, "body.message"),
        (f"{BOSS}/chat", '{"message": "\\ud83d"}', 422, "Unicode"),
        (f"{BOSS}/chat", "{", 422, "JSON"),
        (f"{BOSS}/chat", json.dumps({"message": "x" * (4 * 2**20 + 1)}), 413, "4 MB"),
        (f"{BOSS}/chat", " " * 26 * 2**20, 413, "4 MB"),
        (
            f"{BOSS}/chat",
            '{"message": "hi", "attachments": ["../../registry.yaml"]}',
            422,
            "outside",
        ),
        ("/api/projects/shop/agents/NOBODY/chat", '{"message": "hi"}', 404, "BOSS, API"),
        ("/api/projects/blog/agents/BOSS/chat", '{"message": "hi"}', 404, "blog"),
        ("/api/tasks/nothing/stop", "", 404, "nothing"),
        ("/api/questions/nothing", '{"allow": true}', 409, "not open"),
    ]
    for path, body, status, cause in cases:
        response = server.api.post(path, content=body, headers={"content-type": "application/json"})
        assert response.status_code == status, (body[:50], response.text)
        assert cause in response.json()["detail"]
    assert server.get("/api/projects/shop/runs") == []


def test_a_chat_can_stream_its_own_run_until_it_ends(server, model):
    model.push(Reply(Text('<dispatch agent="API">go</dispatch>')))
    headers = {"Accept": "text/event-stream"}
    with server.api.stream(
        "POST", f"{BOSS}/chat", json={"message": "Go"}, headers=headers
    ) as reply:
        events = list(EventStream(reply))
    tasks = [(event["agent"], event["state"]) for event in events if event["type"] == "task"]
    assert (tasks[0], tasks[-1]) == (("BOSS", "queued"), ("BOSS", "ok"))
    assert ("API", "ok") in tasks
    bars = server.get(f"/api/runs/{events[0]['run']}/timeline")
    assert [phase["state"] for phase in bars[1]["phases"]] == ["queued", "running"]


def test_a_snapshot_and_the_events_after_it_give_the_text_once(server, model):
    model.push(Reply(Text("first half, ", chunk=100), hold := Hold(), Text("second half")))
    with server.open_events() as events:
        task = server.send_message("BOSS", "Go")
        events.read_until(type="delta")
    page = server.get(f"/api/conversations/{task['conversation']}")
    with server.open_events(after=page["seq"]) as events:
        hold.release()
        whole = events.read_until(type="message", role="assistant")
    deltas = [event["text"] for event in page["events"] + events.seen if event["type"] == "delta"]
    assert "".join(deltas) == whole["text"] == "first half, second half"
    with server.open_events(after=0) as replay:
        replay.read_until(type="task", state="ok")
    assert "delta" not in {event["type"] for event in replay.seen}


def test_earlier_messages_are_paged_searched_and_exported(server, model):
    for word in ("plum", "pêche", 'a "fig" OR'):
        task = server.wait_for_task(server.send_message("BOSS", f"I like {word}"), "ok")
    latest = server.get(f"{BOSS}/messages", limit=2)
    earlier = server.get(f"{BOSS}/messages", before=latest[0]["id"], limit=2)
    assert [item["text"] for item in earlier + latest] == [
        "I like pêche",
        "ok",
        'I like a "fig" OR',
        "ok",
    ]

    [hit] = server.get("/api/search", q="LIKE plu")
    assert (hit["agent"], hit["snippet"]) == ("BOSS", ["I ", "like", " ", "plu", "m"])
    assert (
        len(server.get("/api/search", q="peche"))
        == len(server.get("/api/search", q='"fig OR'))
        == 1
    )
    assert server.get("/api/search", q="plum", project="other") == []

    export = f"/api/conversations/{task['conversation']}/export"
    assert "## You\n\nI like pêche\n\n## BOSS\n\nok\n" in server.api.get(export).text
    lines = server.api.get(export, params={"format": "jsonl"}).text.splitlines()
    assert [json.loads(line)["type"] for line in lines].count("message") == 6


def run_command(server, text):
    return server.post(f"{BOSS}/command", text=text)


def test_model_and_effort_are_stored_and_apply_from_the_next_turn(server, model):
    server.wait_for_task(server.send_message("BOSS", "One"), "ok")
    assert "`sonnet`" in run_command(server, "/model")["text"]
    run_command(server, "/model opus")
    run_command(server, "/effort low")
    assert server.api.post(f"{BOSS}/command", json={"text": "/effort huge"}).status_code == 422
    server.stop()
    server.start()
    server.wait_for_task(server.send_message("BOSS", "Two"), "ok")
    first, second = (request.body for request in model.main_requests)
    assert "opus" not in first["model"]
    assert "opus" in second["model"]
    assert second["output_config"]["effort"] == "low"


def test_clear_starts_a_new_conversation_and_keeps_the_old(server, model):
    old = server.wait_for_task(server.send_message("BOSS", "The word is plum"), "ok")[
        "conversation"
    ]
    run_command(server, "/clear")
    new = server.wait_for_task(server.send_message("BOSS", "Which word?"), "ok")["conversation"]
    assert "plum" not in model.main_requests[-1].text
    listed = [(item["id"], item["title"]) for item in server.get(f"{BOSS}/conversations")]
    assert listed == [(new, "Which word?"), (old, "The word is plum")]


def test_remaining_commands_match_their_help(server, model):
    names = [item["name"] for item in server.get("/api/commands")]
    assert all(f"`/{name}" in run_command(server, "/help")["text"] for name in names)
    assert run_command(server, "/focus api")["focus"] == "API"
    assert [("`plan`" in run_command(server, "/plan")["text"]) for _ in range(2)] == [True, False]

    model.push(Reply(Text("Working"), hold := Hold()))
    assert run_command(server, "/dispatch boss Build\nit")["focus"] == "BOSS"
    hold.reached.wait()
    assert "is running" in run_command(server, "/status")["text"]
    assert server.api.post(f"{BOSS}/command", json={"text": "/clear"}).status_code == 409
    run_command(server, "/stop")
    assert server.get("/api/projects/shop/runs")[0]["state"] == "cancelled"

    server.wait_for_task(server.send_message("BOSS", "Again"), "ok")
    assert "| **BOSS** | 2 |" in run_command(server, "/stats")["text"]
    model.push(Reply(Text("<summary>It was built.</summary>")))
    run_command(server, "/compact keep the names")
    server.wait_for_task(server.get("/api/projects/shop/runs")[0], "ok")
    assert model.main_requests[-1].is_compaction
    assert "Build\nit" in server.api.get(run_command(server, "/save")["download"]).text
