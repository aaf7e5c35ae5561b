import asyncio

import psutil
import pytest

from agentui.client import Client, Unreachable
from agentui.protocol.errors import Invalid, NotFound
from agentui.system.state_directory import StateDirectory
from agentui.web.middleware import idle_shutdown
from tests.support.fake_engine import AppHarness
from tests.support.waiting import wait_until


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
def test_a_client_starts_a_server_which_serve_replaces_once_it_is_idle(server, monkeypatch):
    server.stop()
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(server.root / ".agentui")
    with Client() as client:
        background = psutil.Process(client.address.pid)
        try:
            assert (
                client.resolve_project().slug == client.resolve_project(server.root).slug == "shop"
            )
            with pytest.raises(NotFound, match="There is no directory"):
                client.resolve_project(server.directory / "gone")
            with pytest.raises(Invalid, match="The message is empty"):
                client.send_message("shop", "BOSS", " ")

            with client.stream_events() as events:
                task = client.send_message("shop", "BOSS", "a\u2028b")
                assert next(event for event in events if event.type == "message").text == "a\u2028b"
                client.stop_task(task.id)
                assert client.address.link in server.run_cli("serve", "--no-browser").stderr

            server.start()
            wait_until(lambda: not background.is_running() or background.status() == "zombie")
            assert client.get_task(task.id).id == task.id
            assert client.address.pid == server.process.pid
        finally:
            if background.is_running():
                background.kill()


def test_a_server_that_cannot_start_reports_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTUI_HOME", str(tmp_path))
    (tmp_path / "token").write_text("no good")
    with pytest.raises(Unreachable, match=r"did not start\. The token in"):
        Client()
    assert not StateDirectory.locate().is_locked()


async def test_a_background_server_exits_only_when_it_is_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(idle_shutdown, "IDLE_TIMEOUT", 0)
    stop, disconnected = asyncio.Event(), asyncio.Event()
    async with AppHarness(tmp_path, "agents: [{id: BOSS}]") as team:
        team.submit_task("BOSS")
        web = idle_shutdown.IdleShutdownMiddleware(
            lambda *_: disconnected.wait(), team.app.active_tasks, team.app.schedules, stop
        )
        await team.wait_for_turns()
        assert not stop.is_set()
        request = asyncio.create_task(web({"method": "GET", "path": "/api/events"}, None, None))
        await team.complete_turn("BOSS", "Done")
        assert not stop.is_set()
        disconnected.set()
        await request
        await team.wait_until(stop.is_set)
