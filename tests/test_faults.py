"""When the machine or a client misbehaves, there is a clear message and nothing is lost."""

import os
import shutil
import socket
import sys

import psutil
import pytest

from tests.support import claude, endurance
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.server import AGENTUI, Server
from tests.support.tools import skip_or_fail
from tests.support.waiting import wait_until


def test_random_kills_lose_nothing_and_repeat_nothing(tmp_path):
    faults, counts = endurance.kill_at_random(tmp_path, kills=4, seed=1)
    assert not +faults
    assert counts["resumes"] > 0


def test_many_turns_leak_no_descriptors_or_processes(tmp_path):
    (memory, descriptors, _, processes), final_sample = endurance.soak(tmp_path, turns=100)
    assert final_sample[0] < memory + 10
    assert final_sample[1] <= descriptors + 2
    assert final_sample[3] == processes


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process's files.")
@pytest.mark.project("agents: [{id: A}, {id: B}]")
def test_a_full_disk_blocks_work_until_space_is_free(server, model):
    model.push(Reply(Text("Before "), hold := Hold(), Text("and after")))
    with server.open_events() as events:
        task = server.send_message("A", "Go")
        events.read_until(type="delta")
    original_limits = server.process.rlimit(psutil.RLIMIT_FSIZE)
    size = (server.home / "agentui.db-wal").stat().st_size
    server.process.rlimit(psutil.RLIMIT_FSIZE, (size, original_limits[1]))
    hold.release()
    response = server.api.post(f"{server.get_agent_path('B')}/chat", json={"message": "More"})
    assert response.status_code == 507
    assert "make room on the disk" in response.json()["detail"]
    server.process.rlimit(psutil.RLIMIT_FSIZE, original_limits)
    assert server.wait_for_task(task, "ok")["result"] == "Before and after"
    server.restart()
    assert server.get_task(task)["result"] == "Before and after"
    assert len(model.main_requests) == 1


def test_a_read_only_project_runs_and_names_what_it_cannot_write(tmp_path, model):
    command = AGENTUI
    if os.geteuid() == 0:  # root may write anywhere, unless it drops that capability
        shutil.which("setpriv") or skip_or_fail("As root, this needs setpriv.")
        command = tmp_path / "agentui"
        command.write_text(f'#!/bin/sh\nexec setpriv --bounding-set -dac_override "{AGENTUI}" "$@"')
        command.chmod(0o755)
    team = "agents: [{id: BOSS}, {id: API, parents: BOSS}]"
    server = Server(
        tmp_path, claude.build_environment(tmp_path / "home", model), {"shop": team}, command
    )
    for path in (server.root, *server.root.rglob("*")):
        path.chmod(0o555)
    long_reply = "word " * 6000
    model.push(
        Reply(Text('<dispatch agent="API">Go</dispatch>')), Reply(Text(long_reply, chunk=5000))
    )
    with server:
        assert (
            server.wait_for_task(server.send_message("BOSS", "Go"), "ok")["children"][0]["result"]
            == long_reply
        )
        assert "could not be written" in model.main_requests[-1].last_user_text
        for response in (
            server.api.post("/api/projects/shop/agents", json={"id": "QA"}),
            server.api.post("/api/projects/shop/uploads?name=a.txt", content=b"a"),
        ):
            assert response.status_code == 507
            assert f"Cannot write {server.root}" in response.json()["detail"]
    assert "Traceback" not in server.log
    assert server.log.count("status and run logs of shop are not kept up") == 1
    assert [file.name for file in server.root.rglob("*")] == [".agentui", "project.yaml"]


@pytest.mark.project("agents: [{id: BOSS}]")
def test_a_deleted_project_keeps_its_history_and_can_be_restored(server, model, tmp_path):
    model.push(Reply(Text("Half "), hold := Hold(), ToolUse("Glob", {"pattern": "*"})))
    task = server.send_message("BOSS", "Go")
    wait_until(hold.reached.is_set)
    shutil.copytree(server.root, tmp_path / "copy")
    shutil.rmtree(server.root)
    wait_until(
        lambda: "There is no such directory" in (server.get("/api/projects")[0]["error"] or "")
    )
    hold.release()
    server.wait_for_task(task)
    response = server.api.post(f"{server.get_agent_path('BOSS')}/chat", json={"message": "More"})
    assert "There is no such directory" in response.json()["detail"]
    assert "Half" in str(server.get(f"{server.get_agent_path('BOSS')}/messages"))
    assert not server.root.exists()
    shutil.copytree(tmp_path / "copy", server.root)
    wait_until(lambda: not server.get("/api/projects")[0]["error"])
    model.push(Reply(ToolUse("Bash", {"command": "ls .agentui"})))
    server.wait_for_task(server.send_message("BOSS", "More"), "ok")
    assert "project.yaml" in model.main_requests[-1].last_user_text


@pytest.mark.project("agents: [{id: BOSS}]")
def test_a_client_that_never_reads_does_not_block_the_server(server, model):
    with socket.socket() as stalled_client:
        stalled_client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled_client.connect(("127.0.0.1", server.port))
        headers = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\n\r\n"
        stalled_client.sendall(f"GET /api/events HTTP/1.1\r\n{headers}".encode())
        for _ in range(3):  # more than any socket buffer holds
            model.push(Reply(Text("word " * 400_000, chunk=100_000)))
            assert (
                len(server.wait_for_task(server.send_message("BOSS", "Go"), "ok")["result"])
                == 2_000_000
            )
            server.post(f"{server.get_agent_path('BOSS')}/command", text="/clear")
        assert server.stop() == 0
