"""Stored JSON is decoded strictly, and JSON from a newer server tolerantly."""

import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agentui.client import Client
from agentui.protocol import codec
from agentui.protocol.errors import Refusal
from agentui.protocol.events import Notice
from agentui.protocol.records import Task
from agentui.protocol.responses import Caller
from agentui.store.store import Store
from agentui.system.state_directory import ServerAddress
from tests.support.fake_engine import AppHarness

TASK = {"id": "t", "project": "p", "agent": "A", "conversation": "c", "run": "t", "prompt": "Go"}
GRANT_KEYS = ["engine", "permission", "tools", "billing", "check", "host"]


@pytest.mark.parametrize(
    ("fields", "key"), [({"is_due": False}, "is_due"), ({"attempt": {"count": 1}}, "attempt.count")]
)
def test_an_unknown_key_in_a_record_is_an_error_that_names_it(fields, key):
    with pytest.raises(Refusal, match=f"stored Task: unknown key '{key}'"):
        codec.decode(Task, json.dumps(TASK | fields))


def test_an_unknown_key_in_a_stored_event_is_an_error_that_omits_its_value():
    with pytest.raises(Refusal, match=r"stored event: unknown key 'notice\.body'") as raised:
        codec.decode_event('{"type": "notice", "text": "", "body": "hunter2"}')
    assert "hunter2" not in str(raised.value)


def test_invalid_json_is_an_error_that_names_the_record():
    with pytest.raises(Refusal, match="stored Task: invalid JSON"):
        codec.decode(Task, '{"id": ')


class NewerServer(BaseHTTPRequestHandler):
    def do_GET(self):
        event = '{"type": "notice", "text": "Hi", "added": 1}'
        caller = '{"by_agent": false, "added": 1}'
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write((f"data: {event}\n\n" if "/events" in self.path else caller).encode())


async def test_the_python_api_ignores_a_key_that_a_newer_server_added():
    with HTTPServer(("127.0.0.1", 0), NewerServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        with Client(ServerAddress(f"http://127.0.0.1:{server.server_port}", "token", 0)) as client:
            received = [event async for event in client.stream_run_events("run", 0)]
            caller = client.get_caller()
        server.shutdown()
    assert received == [Notice(text="Hi")]
    assert caller == Caller(by_agent=False)


async def test_a_setting_keeps_an_unpaired_surrogate(tmp_path):
    async with Store.open(tmp_path / "agentui.db") as store:
        store.set_setting("names", ["caf\udce9"])
        assert store.get_setting("names", list[str]) == ["caf\udce9"]


async def reopen_with_trust_record(directory, expression):
    """Approve a project, replace its trust record with the SQL `expression`, and start again."""
    async with AppHarness(
        directory, "agents: [{id: BOSS, permission: plan, tools: [Read]}]"
    ) as team:
        pass
    with closing(sqlite3.connect(directory / "state/agentui.db")) as database, database:
        database.execute(f"UPDATE settings SET data = {expression} WHERE key LIKE 'trust:%'")
    async with team:
        pass


@pytest.mark.parametrize("key", [*(f"approved.agents.boss.{key}" for key in GRANT_KEYS), "denied"])
async def test_a_trust_record_with_a_missing_key_is_an_error(tmp_path, key):
    with pytest.raises(Refusal, match=f"setting 'trust:.*missing key '{key}'"):
        await reopen_with_trust_record(tmp_path, f"json_remove(data, '$.{key}')")


async def test_a_trust_record_with_an_unknown_key_is_an_error(tmp_path):
    with pytest.raises(Refusal, match=r"unknown key 'approved\.agents\.boss\.mode'"):
        await reopen_with_trust_record(tmp_path, "json_set(data, '$.approved.agents.boss.mode', 1)")


@pytest.mark.parametrize("data", ["{}", "null"])
async def test_an_empty_trust_record_approves_nothing(tmp_path, data):
    with pytest.raises(Refusal, match="setting 'trust:"):
        await reopen_with_trust_record(tmp_path, f"'{data}'")
