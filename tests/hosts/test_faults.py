"""After any failure, a turn has run at most once, stops, and can be resumed."""

import signal

import pytest

from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.hosts import online
from tests.support.processes import list_processes_in
from tests.support.waiting import wait_until

TEAM = """
agents:
  - id: BOSS
  - {id: NEAR, parents: BOSS, host: near}
  - {id: FAR, parents: BOSS, host: far}
"""
PLAN = '<dispatch agent="NEAR">Sweep</dispatch>\n<dispatch agent="FAR">Paint</dispatch>'


@pytest.mark.project(TEAM)
def test_resume_finishes_a_run_whose_host_was_killed(server, model, start_worker):
    hold, logins = Hold(), []

    def respond(request):
        text, login = request.last_user_text, request.headers["authorization"]
        logins.append(login.rpartition("-")[2])
        if "far" in login:
            return Reply(Text("Painted")) if "was lost" in text else Reply(Text("Half"), hold)
        if "near" in login:
            return Reply(Text("Swept"))
        return Reply(
            Text(PLAN if "Do up" in text else "Finished" if "Painted" in text else "Stuck")
        )

    model.responder = respond
    start_worker("near")
    far = start_worker("far")
    with server.open_events() as events:
        run = server.send_message("BOSS", "Do up the house")
        events.read_until(type="delta", agent="FAR")
    far.stop(signal.SIGKILL)
    run = server.wait_for_task(run, "ok")
    assert [(child["state"], child["reason"]) for child in run["children"]] == [
        ("ok", None),
        ("interrupted", "cut_off"),
    ]
    wait_until(lambda: not list_processes_in(far.root))

    server.post(f"/api/tasks/{run['id']}/resume")
    assert server.wait_for_task(run["children"][1], "waiting")["reason"] == "host"
    with far:
        run = server.wait_for_task(run, "ok")
    assert [run["result"], *(child["result"] for child in run["children"])] == [
        "Finished",
        "Swept",
        "Painted",
    ]
    assert (logins.count("near"), logins.count("far")) == (1, 2)


@pytest.mark.project("agents: [{id: GPU, host: gpu}]")
def test_each_restart_interrupts_the_turn_without_repeating_it(server, model, redis, start_worker):
    worker = start_worker("gpu")

    def restart_redis():
        redis.__exit__()
        redis.__enter__()

    def restart_worker():
        assert worker.stop(signal.SIGTERM) == 0
        worker.__enter__()

    for number, inject_failure in enumerate([restart_redis, server.restart, restart_worker]):
        model.push(Reply(Text("Half"), Hold()), Reply(Text("Whole")))
        with server.open_events() as events:
            task = server.send_message("GPU", f"Job {number}")
            events.read_until(type="delta")
        inject_failure()
        server.wait_for_task(task, "interrupted")
        online(server, 1)
        wait_until(lambda: server.get("/api/hosts")["hosts"][0]["workers"][0]["turns"] == 0)
        assert len(model.main_requests) == 2 * number + 1
        server.post(f"/api/tasks/{task['id']}/resume")
        assert server.wait_for_task(task, "ok")["result"] == "Whole"
        assert "Job 0" in model.main_requests[-1].text
        assert "Job 0" not in model.main_requests[-1].last_user_text  # it needed no recap


@pytest.mark.project("agents: [{id: A, host: gpu}, {id: B, host: gpu, model: demo}]")
def test_a_heartbeat_timeout_ends_turns_on_either_side_and_an_unclaimed_job_runs_once(
    server, serve, model, redis, start_worker
):
    """Each side waits for its real timeout, so the two cases share that wait and one Redis."""
    worker, orphan = start_worker("gpu"), start_worker("cpu")
    misconfigured = start_worker("astray", "--redis", f"{redis.url}/1")
    other_server = serve(shop="agents: [{id: CPU, host: cpu}]")
    redis.serve(other_server)
    model.push(
        Reply(ToolUse("Bash", {"command": "touch began; exec sleep 100"})),
        Reply(Text("Half"), Hold()),
    )
    other_server.send_message("CPU", "Go")
    other_server.post(f"/api/questions/{other_server.wait_for_question()['id']}", allow=True)
    wait_until((orphan.root / "began").exists)
    with server.open_events() as events:
        running = server.send_message("A", "Go")
        events.read_until(type="delta")
        other_server.kill()
        worker.process.suspend()
        unclaimed = server.send_message("B", "Go")
        server.wait_for_task(running, "interrupted")
        assert server.wait_for_task(unclaimed, "waiting")["reason"] == "host"
        worker.process.resume()
        events.read_until(type="task", id=unclaimed["id"], state="ok")

    def count_turns():
        hosts = server.get("/api/hosts")["hosts"]
        return {host["name"]: [worker["turns"] for worker in host["workers"]] for host in hosts}

    wait_until(lambda: count_turns() == {"cpu": [0], "gpu": [0]}, explain=count_turns)
    wait_until(
        lambda: "sleep" not in [process.name() for process in list_processes_in(orphan.root)]
    )
    messages = server.get(f"{server.get_agent_path('B')}/messages")
    assert [message["role"] for message in messages].count("assistant") == 1
    assert len(model.main_requests) == 2
    assert "Serving shop." in orphan.log
    assert "same database number" in misconfigured.log
    assert "Serving" not in misconfigured.log
