"""After a prune, no file that AgentUI wrote contains the pruned text."""

import asyncio
import random
import sqlite3
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from agentui.cli.main import main
from agentui.protocol.errors import Conflict
from agentui.protocol.events import ToolCall, ToolResult
from tests.compatibility.released_state import extract_state
from tests.engines.api.harness import create_harness
from tests.support.fake_engine import format_dispatch

# The search index stores a word without the prefix that it shares with the previous word.
WORD, SUFFIX = "zqxjaardvarkish", b"aardvarkish"


def find_files(directory, text):
    files = (file for file in directory.rglob("*") if file.is_file())
    return [file.name for file in files if text in file.read_bytes()]


async def test_pruned_text_is_in_no_file_while_the_server_runs(team, post, monkeypatch):
    generator, post.down = random.Random(1), {"b://"}
    for index in range(30):  # pruned and kept rows share pages
        is_old = index % 3 != 2
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda now=time.time, age=is_old * 9e5: now() - age)
            text = f"{WORD if is_old else 'zebra'} {generator.randbytes(index * 50).hex(' ', 4)}"
            team.submit_task("BOSS", text)
            await team.complete_turn("BOSS", format_dispatch("API", text))
            turn = (await team.get_turn("API")).accept()
            turn.emit(ToolCall(call="c", name="Bash", title=text[:100], input={"command": text}))
            turn.emit(ToolResult(call="c", output=text))
            await team.complete_turn("API", text)
            await team.complete_turn("BOSS", text)
    assert find_files(team.directory, SUFFIX)
    assert (await team.app.retention.prune_history(2)).runs == 20
    assert find_files(team.directory, SUFFIX) == []
    assert "zebra" in (team.root / ".agentui/status.md").read_text()


async def test_a_run_that_has_just_ended_leaves_no_log_or_unsent_notification(team, post):
    post.down = {"b://"}
    team.submit_task("BOSS", WORD)
    await team.complete_turn("BOSS", WORD)
    await team.app.retention.prune_history(0)
    await team.restart()  # writes whatever was pending
    assert find_files(team.directory, SUFFIX) == []


def test_text_that_the_release_stored_is_in_no_file_after_a_prune_with_no_server(tmp_path):
    extract_state(tmp_path)
    texts = [b"doubloon", b"What is the price?", b"Build the cart", b"The log volume is full."]
    assert all(find_files(tmp_path, text) for text in texts)
    runner = CliRunner(env={"AGENTUI_HOME": str(tmp_path / "state")})
    assert runner.invoke(main, ["prune", "--keep-days=0"]).exit_code == 0
    assert [(text, files) for text in texts if (files := find_files(tmp_path, text))] == []
    assert "agentui.db" in find_files(tmp_path, b"There are 4217 orders.")


def test_the_built_in_agent_loses_pruned_text_once_its_conversation_is_idle(serve, tmp_path):
    with create_harness("openai", tmp_path) as harness:
        server = serve(shop="agents: [{id: BOSS, model: openai}]", env=harness.environ)
        server.wait_for_task(server.send_message("BOSS", WORD), "ok")
        harness.run("touch file")
        task, question = server.send_message("BOSS", "Create a file"), server.wait_for_question()
        assert server.post("/api/prune", keep_days=0)["runs"] == 0
        server.post(f"/api/questions/{question['id']}", allow=False)
        server.wait_for_task(task, "ok")
        assert server.post("/api/prune", keep_days=0)["runs"] == 2
        server.wait_for_task(server.send_message("BOSS", "Hello"), "ok")
        assert WORD not in harness.model.requests[-1].text
        assert find_files(server.directory, SUFFIX) == []


async def test_a_reader_that_prevents_the_erasure_is_reported(team):
    team.submit_task("BOSS", WORD)
    await team.complete_turn("BOSS", WORD)
    async with team.app.store.database.transaction() as writer:
        await writer.execute("PRAGMA busy_timeout = 10")
    with closing(sqlite3.connect(team.app.state_directory / "agentui.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM tasks").fetchall()
        with pytest.raises(Conflict, match="another program is reading it"):
            await team.app.retention.prune_history(0)
    await team.app.retention.prune_history(0)
    assert await asyncio.to_thread(find_files, team.directory, SUFFIX) == []
