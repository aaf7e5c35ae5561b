"""Runs the procedures in DEPLOY.md."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import claude
from tests.support.anthropic import Hold, Reply, Text
from tests.support.chat import Chat
from tests.support.hosts import PASSWORD, Worker, online
from tests.support.processes import list_processes_in
from tests.support.shutdown import busy_server
from tests.support.ssh import free_port, sshd
from tests.support.tools import ROOT, require_program
from tests.support.waiting import wait_until


@pytest.mark.project("agents: [{id: BOSS}]")
def test_a_run_survives_a_tunnel_disconnect_and_the_page_resynchronizes(
    server, model, tabs, tmp_path
):
    tabs.allow_errors("net::ERR")
    disconnect_hold, reconnect_hold, port = Hold(), Hold(), free_port()
    model.push(
        Reply(Text("Before, "), disconnect_hold, Text("during "), reconnect_hold, Text("and after"))
    )
    with sshd(tmp_path / "ssh") as tunnel, server.open_events() as events:
        with tunnel(port, server.port):
            page = tabs.open(f"http://localhost:{port}/#token={server.token}")
            chat = Chat.open(page)
            chat.input.fill("Go")
            chat.input.press("Enter")
            expect(chat.replies).to_contain_text("Before,")
        expect(page.get_by_text("Connection lost")).to_be_visible()
        disconnect_hold.release()
        next(event for event in events if event["type"] == "delta" and "ng" in event["text"])
        expect(chat.replies).not_to_contain_text("during")
        with tunnel(port, server.port):
            expect(chat.replies).to_contain_text("Before, during")
            expect(page.get_by_text("Connection lost")).to_be_hidden()
            reconnect_hold.release()
            expect(page.locator('[data-agent="BOSS"]')).to_have_attribute("data-status", "ok")
            expect(chat.replies.get_by_text("Before, during and after", exact=True)).to_be_visible()
            expect(chat.replies).to_have_count(1)
    assert len(model.main_requests) == 1


def test_sigterm_leaves_no_process_and_every_run_can_be_resumed(tmp_path):
    with busy_server(tmp_path, streaming=1) as (server, tasks):
        assert len(list_processes_in(server.root)) >= 5
        assert server.stop() == 0
        assert list_processes_in(server.root) == []
    assert [file.name for file in server.home.glob("agentui.db*")] == ["agentui.db"]
    with server:
        assert {server.get_task(task)["state"] for task in tasks} == {"interrupted"}
        assert "So far" in str(server.get(f"{server.get_agent_path('A0')}/messages"))
    assert server.log == ""


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
def test_a_backup_taken_after_a_crash_restores_pruned_runs(server, tmp_path):
    task = server.wait_for_task(server.send_message("BOSS", "Aardvark"), "ok")
    server.kill()  # which leaves the run in the write-ahead log alone
    assert server.run_cli("backup", tmp_path / "copy.db").returncode == 0
    server.start()
    assert "Deleted 1 run (1 task)" in server.run_cli("prune", "--keep-days", "0").stdout
    assert server.api.get(f"/api/tasks/{task['id']}").status_code == 404
    assert server.get("/api/search", q="Aardvark") == []

    server.stop()
    for file in server.home.glob("agentui.db*"):
        file.unlink()
    shutil.copy(tmp_path / "copy.db", server.home / "agentui.db")
    server.start()
    assert server.get_task(task) == task
    assert server.get("/api/search", q="Aardvark")
    assert server.post("/api/prune", keep_days=1)["runs"] == 0


@pytest.mark.project("agents: [{id: FAR, model: demo, host: gpu}]")
def test_a_worker_reaches_redis_over_tls_and_checks_its_certificate(server, model, tmp_path):
    port, manual = free_port(), (ROOT / "DEPLOY.md").read_text()
    substitutions = {
        "controller.example.com": "localhost",
        "10.0.0.5": "127.0.0.1",
        "6380": str(port),
        "PASSWORD": PASSWORD,
        "/etc/redis": str(tmp_path),
    }
    manual = re.sub(
        "|".join(map(re.escape, substitutions)), lambda match: substitutions[match[0]], manual
    )
    require_program("openssl")
    openssl_command = re.search(r"^openssl req .*?[^\\]$", manual, re.M | re.S)[0]
    subprocess.run(openssl_command, shell=True, check=True, capture_output=True)
    (tmp_path / "redis.conf").write_text(
        re.search(r"^# redis.conf\n(.*?)```", manual, re.M | re.S)[1]
    )
    url = re.search(r"rediss://[^\s']+", manual)[0]
    env = claude.build_environment(tmp_path / "home", model)

    command = [require_program("redis-server"), tmp_path / "redis.conf"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as redis:
        try:
            assert any("Ready to accept" in line for line in redis.stdout)
            registry_text = server.registry.read_text()
            server.registry.write_text(f"{registry_text}redis: {url.partition('?')[0]}\n")
            wait_until(lambda: "certificate verify" in (server.get("/api/hosts")["problem"] or ""))
            server.registry.write_text(f"{registry_text}redis: {url}\n")
            with Worker(tmp_path / "worker", "gpu", url, env) as worker:
                online(server, 1)
                assert server.wait_for_task(server.send_message("FAR", "Go"), "ok")["host"] == "gpu"
        finally:
            redis.kill()
    assert PASSWORD not in server.log + worker.log
