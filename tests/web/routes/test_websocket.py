import json
from urllib.parse import quote

import pytest
from websockets.exceptions import InvalidStatus

from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.sockets import Socket, connect

CHAT = {"project": "shop", "agent": "boss"}


def test_a_socket_requires_authentication_and_survives_bad_requests(serve):
    server = serve(shop="agents: [{id: BOSS, model: demo}]", env={"AGENTUI_TOKEN": "a/b=c"})
    offered = ["agentui", f"bearer.{quote(server.token, safe='')}"]
    for query, options, status in [
        ("", {}, 401),
        (f"?token={server.token}", {}, 401),
        ("", {"subprotocols": ["agentui", "bearer.wrong"]}, 401),
        ("", {"subprotocols": offered, "origin": "http://other.example"}, 403),
        ("?after=-1", {"subprotocols": offered}, 403),
    ]:
        with pytest.raises(InvalidStatus) as refused, connect(server, query, **options):
            pass
        assert refused.value.response.status_code == status

    with connect(server, subprotocols=offered, origin=server.url) as connection:
        assert connection.subprotocol == "agentui"  # and not the token
        for frame in ("", "{", "[]", b"\xff", '{"id": {}}', '{"type": "\\ud800"}', "[" * 100_000):
            connection.send(frame)
            assert json.loads(connection.recv(30))["status"] == 422, frame[:20]
        socket = Socket(connection)
        for request, status, words in [
            ({"type": "dance"}, 422, "'chat', 'steer', 'stop', 'answer'"),
            ({"type": "chat", **CHAT, "mesage": "Hi"}, 422, "chat.mesage"),
            ({"type": "chat", **CHAT, "message": "x" * 2**22 + "x"}, 413, "4 MB"),
            ({"type": "chat", **CHAT, "agent": "NOBODY", "message": "Hi"}, 404, "BOSS"),
            ({"type": "stop", "task": "none"}, 404, "no task"),
            ({"type": "answer", "question": "none"}, 409, "not open"),
        ]:
            reply = socket.ask(**request)
            assert (reply["status"], words in reply["body"]["detail"]) == (status, True), reply
        assert server.get("/api/projects/shop/runs") == []
        assert server.stop() == 0
    assert server.log == ""


@pytest.mark.project("agents: [{id: BOSS}]")
def test_a_socket_chats_answers_steers_and_stops(server, model):
    hold = Hold()
    model.push(
        Reply(ToolUse("Bash", {"command": "rm -rf src"})),
        Reply(Text("Left "), hold, Text("alone.")),
        Reply(Text("Steered"), Hold()),
    )
    with Socket.open(server) as socket:
        request = {"type": "chat", **CHAT, "message": "Tidy", "idempotency_key": "k"}
        task = socket.ask(**request)["body"]["id"]
        question = socket.read_until(type="question")
        assert socket.ask(**request)["body"]["id"] == task
        closed = socket.ask(type="answer", question=question["id"], allow=False)
        assert closed["body"]["state"] == "denied"
        socket.read_until(type="delta")
        assert socket.ask(type="steer", task=task, message="Go left")["status"] == 200
        hold.release()
        socket.read_until(type="delta", text="Steered")
        assert "Go left" in json.dumps(model.main_requests[-1].body)
        assert socket.ask(type="stop", task=task)["body"]["state"] == "cancelled"

    with Socket.open(server, "?after=0") as socket, server.open_events(after=0) as stream:
        assert socket.read_until(state="cancelled") == stream.read_until(state="cancelled")
        assert socket.seen == stream.seen
