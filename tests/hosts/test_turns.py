"""A turn on a host behaves like a local one."""

import base64
import os
import time

import pytest

from tests.support.anthropic import Hold, Reply, Text, ToolUse, plan_headers
from tests.support.hosts import Redis, Worker, online
from tests.support.processes import list_processes_in
from tests.support.waiting import wait_until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.mark.project("agents: [{id: GPU, host: Gpu-Box}]")
def test_a_task_waits_for_its_host_and_then_does_all_that_a_local_one_can(
    server, model, redis, start_worker
):
    task = server.wait_for_task(server.send_message("GPU", "Clean up"), "waiting")
    assert (task["reason"], task["host"]) == ("host", "gpu-box")
    assert "gpu-box is offline" in server.get("/api/projects/shop")["agents"][0]["activity"]
    assert server.get("/api/hosts")["hosts"] == [{"name": "gpu-box", "workers": []}]

    hold = Hold()
    limits = plan_headers(resets=time.time() + 3600, five_hour=0.25)
    model.push(
        Reply(ToolUse("Bash", {"command": "env > made.txt; rm -f old.txt"}), headers=limits),
        Reply(Text("Tiếng Việt "), hold, Text("done")),
        Reply(Text("Steered")),
    )
    with server.open_events() as events:
        worker = start_worker("gpu-box")
        server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
        assert not events.read_until(type="tool_result")["failed"]
        assert events.read_until(type="delta")["text"].startswith("Tiếng")
    assert "AGENTUI_REDIS" not in (worker.root / "made.txt").read_text()
    assert not (server.root / "made.txt").exists()
    server.post(f"/api/tasks/{task['id']}/steer", message="And the logs")
    hold.release()
    task = server.wait_for_task(task, "ok")
    assert "And the logs" in model.main_requests[-1].text
    assert (task["engine"], task["host"], task["usage"]["output"]) == ("claude", "gpu-box", 30)
    assert [entry["engine"] for entry in server.get("/api/limits")] == ["claude@gpu-box"]
    assert model.main_requests[0].headers["authorization"] == "Bearer login-of-gpu-box"

    [cli] = worker.process.children()
    files = {"dot.png": PNG, "my notes.txt": b"Notes"}
    path = "/api/projects/shop/uploads"
    sent = [
        server.api.post(path, params={"name": name}, content=data).json()
        for name, data in files.items()
    ]
    model.push(Reply(Text("Looking"), hold := Hold()))
    chat = f"{server.get_agent_path('GPU')}/chat"
    task = server.post(chat, message="See", attachments=[upload["path"] for upload in sent])
    wait_until(hold.reached.is_set)
    assert worker.process.children() == [cli]
    [notes] = worker.root.glob(".agentui/local/uploads/*/my notes.txt")
    assert notes.read_text() == "Notes"
    assert str(notes) in model.main_requests[-1].last_user_text
    assert "'type': 'image'" in str(model.main_requests[-1].body["messages"])
    assert "Clean up" in model.main_requests[-1].text
    assert server.post(f"/api/tasks/{task['id']}/stop")["state"] == "cancelled"

    [stream] = redis.client.keys("agentui:controller:*")
    wait_until(lambda: "Looking" not in str(redis.client.xrange(stream)))
    assert not redis.client.keys("saq:*")
    [host] = server.get("/api/hosts", engines=True)["hosts"]
    [claude] = [engine for engine in host["workers"][0]["engines"] if engine["name"] == "claude"]
    assert claude["installed"]
    assert worker.stop() == 0
    assert not list_processes_in(worker.root)
    redis_traffic = b"".join(file.read_bytes() for file in redis.directory.rglob("*.aof"))
    assert b"Clean up" in redis_traffic
    assert b"login-of" not in redis_traffic
    assert server.token.encode() not in redis_traffic


@pytest.mark.project("agents: [{id: GPU, host: gpu, check: test -f fixed.py}]")
def test_a_check_and_the_quality_gate_inspect_the_hosts_files(server, model, start_worker):
    worker = start_worker("gpu")
    (server.root / "fixed.py").touch()
    write = {"file_path": str(worker.root / "fixed.py"), "content": "breakpoint()\n"}
    model.push(Reply(Text("Done")), Reply(ToolUse("Write", write)), Reply(Text("Now done")))
    task = server.wait_for_task(server.send_message("GPU", "Fix it"), "ok")
    assert "test -f fixed.py" in model.main_requests[1].last_user_text
    assert (task["proof"]["passed"], task["proof"]["files"]) == (True, ["fixed.py"])
    assert [finding["kind"] for finding in task["proof"]["findings"]] == ["debug"]


@pytest.mark.project("agents: [{id: A, host: pool}, {id: B, host: pool}]")
def test_conversations_are_balanced_sticky_and_fail_over_with_a_recap(server, model, start_worker):
    workers = [start_worker("pool"), start_worker("pool")]
    online(server, 2)

    def run_and_get_worker(agent, message):
        server.wait_for_task(server.send_message(agent, message), "ok")
        [worker] = [
            worker for worker in workers if str(worker.root) in model.main_requests[-1].text
        ]
        return worker

    first, second = run_and_get_worker("A", "Remember the otter"), run_and_get_worker("B", "Hello")
    assert first is not second
    assert (run_and_get_worker("B", "Again"), run_and_get_worker("A", "Again")) == (second, first)
    first.stop()
    online(server, 1)
    assert run_and_get_worker("A", "Which animal?") is second
    assert "otter" in model.main_requests[-1].last_user_text


def test_a_worker_enforces_its_command_line_limits(serve, tmp_path, model):
    agents = "agents: [{id: A, host: gpu, model: demo}, {id: B, host: gpu, permission: full}]"
    server = serve(shop=agents, blog=agents)

    def get_error(agent, project="shop"):
        return server.wait_for_task(server.send_message(agent, "Go", project), "error")["error"]

    assert "set `redis:` in registry.yaml" in get_error("A")
    env = {"HOME": str(tmp_path), "PATH": os.defpath}
    with Redis(tmp_path / "redis") as redis, Worker(tmp_path / "gpu", "gpu", redis.url, env):
        redis.serve(server)
        server.wait_for_task(server.send_message("A", "Go"), "ok")
        assert "accepts at most edit" in get_error("B")
        assert "No worker of gpu serves the project blog" in get_error("A", "blog")
    server.registry.write_text(server.registry.read_text().replace("redis://", "https://"))
    wait_until(lambda: "not a Redis URL" in (server.get("/api/hosts")["problem"] or ""))
    assert "not a Redis URL" in get_error("A")
