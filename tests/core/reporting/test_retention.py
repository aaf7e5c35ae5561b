import asyncio
import json
import random
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from agentui.cli.main import main
from agentui.core.tasks.coordinator import TaskRequest
from agentui.protocol.errors import NotFound
from agentui.store import pruning, records, transcripts
from tests.support.fake_engine import format_dispatch


async def complete_run(team, agent="BOSS", text="Done", **more):
    run = team.submit_task(agent, **more)
    await team.complete_turn(agent, text)
    return run


async def left(team):
    rows = await team.app.store.database.fetch_rows("SELECT DISTINCT run FROM tasks")
    return {row[0] for row in rows}


def on_disk(team):
    return sum(file.stat().st_size for file in team.app.state_directory.glob("agentui.db*"))


def check_integrity(team):
    with closing(sqlite3.connect(team.app.state_directory / "agentui.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        database.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


async def test_an_old_run_goes_with_its_words_key_files_and_space(team, monkeypatch):
    monkeypatch.setattr(pruning, "EVENT_BATCH_SIZE", 5)
    monkeypatch.setattr(pruning, "PAGE_BATCH_SIZE", 50)
    database, project = team.app.store.database, team.app.catalog.get_project("shop")
    noise = random.Random(1).randbytes(200_000).hex(" ", 4)
    with monkeypatch.context() as long_ago:
        long_ago.setattr(time, "time", lambda now=time.time: now() - 3 * 86400)
        old = await team.app.idempotency.create_task_once(
            "key",
            {},
            lambda: team.coordinator.submit_task(
                TaskRequest(project, project.get_agent("BOSS"), "Aardvark")
            ),
        )
        await team.complete_turn("BOSS", format_dispatch("API"))
        await team.complete_turn("API", noise)
        await team.complete_turn("BOSS", "<remember>Ports are 80</remember>")
        team.app.conversations.start_default_conversation("shop", "BOSS")
    new = await complete_run(team, text="Zebra")
    local, status = team.root / ".agentui/local", team.root / ".agentui/status.md"
    await team.wait_until(lambda: status.exists() and "Zebra" in status.read_text())
    assert len([*local.glob("r*/[!.]*")]) == 3

    (histories := team.app.state_directory / "sessions").mkdir()
    sql = "SELECT data ->> 'session' FROM conversations WHERE agent = 'BOSS'"
    for (session,) in await database.fetch_rows(sql):
        (histories / f"{session}.jsonl").touch()
    before = len([*histories.iterdir()])

    assert (await team.app.retention.prune_history(4)).runs == 0
    counted = await team.app.retention.prune_history(2, dry_run=True)
    assert (counted.runs, counted.tasks, await left(team)) == (1, 2, {old.id, new})
    assert on_disk(team) > 1_500_000
    assert (await team.app.retention.prune_history(2)).freed > 1_400_000
    assert on_disk(team) < 250_000

    assert await left(team) == {new}
    assert len([*histories.iterdir()]) == before - 1
    assert [file.name for file in local.glob("r*/[!.]*")] == [f"{new}.log"]
    assert not await transcripts.search_messages(database, "Aardvark", None, 5)
    assert await transcripts.search_messages(database, "Zebra", None, 5)
    assert len(await records.list_conversations(database, "shop", "BOSS")) == 1
    assert not await database.fetch_rows("SELECT * FROM idempotency_keys")
    assert await database.fetch_rows("SELECT * FROM memories")
    assert await database.fetch_rows("SELECT * FROM usage")
    check_integrity(team)
    await team.wait_until(lambda: "Aardvark" not in status.read_text())
    # API's transcript is empty now, but its CLI still holds the conversation.
    team.submit_task("API")
    assert (await team.get_turn("API")).launch.session


@pytest.mark.project("""
agents:
  - {id: BOSS}
  - {id: API, parents: BOSS}
  - {id: CUT}
  - {id: BUSY}
  - {id: CODE, isolation: worktree}
""")
async def test_what_is_still_needed_stays(team):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run([*git, *step], cwd=team.root, check=True, capture_output=True)
    interrupted = team.submit_task("CUT")
    await team.wait_for_turns()
    await team.restart()
    unmerged = team.submit_task("CODE")
    ((await team.get_turn("CODE")).launch.root / "new.py").write_text("x = 1\n")
    await team.complete_turn("CODE", "Done")
    follow_up = await complete_run(team, "CODE")
    await complete_run(team)
    unread = await complete_run(team, text=format_dispatch("API"))
    await team.complete_turn("API", "The answer is 42")
    (await team.get_turn("BOSS")).fail()
    running, queued = team.submit_task("BUSY"), team.submit_task("BUSY")
    await team.wait_for_turns()

    assert (await team.app.retention.prune_history(0)).runs == 1
    assert await left(team) == {interrupted, unmerged, follow_up, unread, running, queued}
    await team.task_service.resume_task(unread)
    assert "The answer is 42" in await team.complete_turn("BOSS", "Thanks")
    [tree] = team.app.worktrees.list_worktrees("shop")
    assert not await team.app.worktrees.merge_worktree(tree.id)
    await team.app.retention.prune_history(0)
    assert await left(team) == {interrupted, running, queued}


@pytest.mark.parametrize("lag", [0, 0.001, 0.005])
async def test_a_resume_that_races_it_gets_the_whole_run_or_none(team, lag):
    run = await complete_run(team, text=format_dispatch("API"))
    await team.complete_turn("API", "Done")
    await team.complete_turn("BOSS", "Done")
    [child] = (await team.get_task(run)).children
    prune = asyncio.create_task(team.app.retention.prune_history(0))
    await asyncio.sleep(lag)
    try:
        await team.task_service.dispatch_on_behalf(run, "UI", "More")
    except NotFound:
        assert ((await prune).runs, await left(team)) == (1, set())
    else:
        assert (await prune).runs == 0
        assert (await team.get_task(run)).children[0].id == child.id


async def test_with_no_server_it_starts_nothing_and_numbering_goes_on(team):
    await complete_run(team, text="Aardvark")
    head = team.app.store.seq
    await team.__aexit__()
    runner = CliRunner(env={"AGENTUI_HOME": str(team.app.state_directory)})
    for _ in range(2):  # the second finds only the latest event
        done = await asyncio.to_thread(runner.invoke, main, ["prune", "--keep-days=0", "--json"])
    assert json.loads(done.output)["runs"] == 0
    assert not (team.app.state_directory / "server.log").exists()
    assert not [*team.root.glob(".agentui/local/runs/*.log")]
    await team.__aenter__()
    assert team.app.store.opened_at > head
    assert await left(team) == set()
    check_integrity(team)
    status = team.root / ".agentui/status.md"
    await team.wait_until(lambda: "Aardvark" not in status.read_text())


def test_it_needs_a_number_of_days_and_a_database(tmp_path):
    runner = CliRunner(env={"AGENTUI_HOME": str(tmp_path)})
    for wrong in ([], ["--keep-days=6m"], ["--keep-days=-1"]):
        assert runner.invoke(main, ["prune", *wrong]).exit_code == 2
    assert "nothing to prune" in runner.invoke(main, ["prune", "--keep-days=1"]).output
