"""Writes `release/state.tar.xz`. CONTRIBUTING.md has the command.

All imports, `tests` included, are from the checkout of the released commit.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import tarfile
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx2
from agentui.store.codec import decode, decode_event
from populated_records import PROJECT, find_default_fields, store_populated_records
from pydantic import TypeAdapter
from tests.core.post import Post, configure
from tests.core.puppets import Team, tag
from tests.core.working import edit, git
from tests.engines.api.rig import open_rig

from agentui.core import approvals, breakers, notifications, visits
from agentui.protocol import events, records
from agentui.system import courier
from agentui.web.app import create_app
from tests.core import puppets

ROOT = Path("/tmp/agentui-fixture")
ARCHIVE = Path(__file__).parent / "release/state.tar.xz"
DAY = 86400

PROJECT_YAML = """
question_timeout: 30d
imports: [../shared]
agents:
  - {id: BOSS}
  - {id: API, parents: [BOSS, LEAD]}
  - {id: UI, parents: [BOSS, CRASHED]}
  - {id: LEAD}
  - {id: CRASHED}
  - {id: PLANNER}
  - {id: CHAT, model: openai}
  - {id: WRITER, isolation: worktree, setup: "true", check: "true"}
  - {id: LIMITED, claude_model: opus}
  - {id: AUDITOR, permission: plan, tools: [Read]}
  - {id: OPS, permission: ask}
  - {id: REMOTE, billing: api, fallback: codex, host: buildbox, cwd: docs}
  - {id: EDITOR, system_prompt_file: docs/editor.md}
"""
FILES = {
    "shop/app.py": "PRICE = 1\n",
    "shop/docs/editor.md": "Edit the documentation.\n",
    "shop/.mcp.json": '{"mcpServers": {}}\n',
    "shared/README.md": "Shared rules.\n",
    "notes/todo.md": "Nothing yet.\n",
    "drafts/todo.md": "Nothing yet.\n",
}
# A removed worktree's row is deleted.
NEVER_STORED = {"Worktree.removed"}


class Engines(puppets.Puppets):
    """Scripted engines, and the real built-in agent."""

    def __init__(self, turns):
        super().__init__(turns)
        self.names.append("openai")


async def call_api(team, method, path, headers=None, **body):
    transport = httpx2.ASGITransport(create_app(team.app, "token"))
    headers = {"Authorization": "Bearer token", **(headers or {})}
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as client:
        response = await client.request(method, f"/api{path}", json=body, headers=headers)
    assert response.is_success, response.text
    return response.json() if response.content else None


async def answer_question(team, **answer):
    [question] = team.app.questions.open()
    await call_api(team, "POST", f"/questions/{question.id}", **answer)


async def run_built_in_agent(team):
    with open_rig("openai", ROOT / "state") as rig:
        team.engines._environ.update(rig.environ)
        rig.use("Read", file_path="app.py")
        rig.say("The price is one doubloon.")
        path, key = "/projects/shop/agents/CHAT/chat", {"Idempotency-Key": "price-1"}
        task = await call_api(team, "POST", path, key, message="What is the price?")
        await team.eventually(lambda: task["id"] not in team.conductor.board.tasks)
    return task["id"]


async def finish_run(team):
    run = team.send("BOSS", "Build the cart")
    await team.play("BOSS", tag("API", "Add a route", id="a") + tag("UI", "Add a page", after="a"))
    turn = (await team.turn("API")).accept()
    for command, answer in [("make test", {"always": True}), ("make deploy", {"allow": False})]:
        call = events.ToolCall(call=command, name="Bash", title=command, input={"command": command})
        turn.emit(
            events.Question(
                id=command[5:], kind="approval", title=command, tool=call, pattern=command
            )
        )
        await answer_question(team, **answer)
    turn.emit(events.Usage(input=100, output=20, cache_read=30, cache_write=40, cost=0.25))
    turn.emit(
        events.Limits(windows=[events.Window(minutes=300, used=40, resets=time.time() + DAY)])
    )
    await team.play("API", "<remember>Prices are in cents.</remember> The route is there.")
    await team.play("UI", '<artifact path="cart.html"><p>Cart</p></artifact>')
    await team.play("BOSS", "The cart is built.")
    await call_api(team, "PUT", "/projects/shop/agents/API/overrides", model="haiku", effort="low")
    return run


async def leave_unmerged_worktree(team):
    run = team.send("WRITER", "Raise the price")
    edit(await team.turn("WRITER"), "app.py", "PRICE = 2\n").end("Raised.")
    await team.eventually(lambda: run not in team.conductor.board.tasks)
    return run


async def leave_undelivered_result(team):
    run = team.send("LEAD", "Count the orders")
    turn = (await team.turn("LEAD")).say(tag("API", "Count them"))
    await team.play("API", "There are 4217 orders.")
    turn.fail()
    await team.settled()
    return run


async def interrupt_run(team):
    run = team.send("BOSS", "Translate the shop")
    await team.play("BOSS", tag("UI", "Translate the buttons"))
    (await team.turn("UI")).say("Half of the buttons are")
    await team.settled()
    await team.restart()
    return run


async def wait_for_usage_limit(team):
    run = team.send("LIMITED", "Write the report")
    (await team.turn("LIMITED")).fail("usage_limit", "Limit reached.", time.time() + 3 * DAY)
    await team.settled()
    return run


async def approve_and_deny_changes(team):
    file = team.root / ".agentui/project.yaml"
    for permission, allow in [("ask", True), ("plan", False)]:
        file.write_text(file.read_text().replace(f"permission: {permission}", "permission: full"))
        await team.eventually(team.app.questions.open)
        await answer_question(team, allow=allow)


async def open_unlisted_directories(team):
    for name in ("notes", "drafts"):
        opened = await call_api(team, "POST", "/projects/open", root=str(ROOT / name))
        project = team.app.catalog.project(opened["project"]["slug"])
        await team.app.catalog.allow(project.slug, project.root_agent.id, "make *")
    team.app.catalog.visits.keep(replace(team.app.catalog.visits.open()[-1], open=False))


async def create_schedules(team):
    path = "/projects/shop/schedules"
    timing = {"cron": "0 9 * * 1-5", "timezone": "Europe/Paris"}
    paused = await call_api(team, "POST", path, agent="UI", prompt="Check the links", **timing)
    await call_api(team, "POST", f"/schedules/{paused['id']}/pause")
    active = await call_api(
        team, "POST", path, agent="OPS", prompt="Rotate the logs", every="7d", precondition="true"
    )
    await call_api(team, "POST", f"/schedules/{active['id']}/run")
    (await team.turn("OPS")).fail(message="The log volume is full.")
    for prompt in ("Poll the supplier", "Poll the warehouse"):
        team.send("PLANNER", "Plan", options=records.RunOptions(unattended=True))
        await team.play("PLANNER", f'<schedule every="2d">{prompt}</schedule>')
    await call_api(team, "POST", f"/questions/{team.app.questions.open()[0].id}", allow=False)
    await call_api(team, "PUT", "/scheduler", enabled=False)


async def leave_running_turn(team):
    run = team.send("CRASHED", "Migrate the data")
    turn = (await team.turn("CRASHED")).accept()
    turn.emit(events.Delta(role="thinking", text="The order matters."))
    await team.settled()
    turn.say("The first table is migrated. " + tag("UI", "Show the progress"))
    worker = await team.turn("UI")
    worker.accept().emit(events.Delta(role="thinking", text="A progress bar will do."))
    worker.emit(events.Question(id="open", kind="approval", title="Bash: make"))
    await team.settled()
    return run


async def write_state():
    """Return the id of each scenario's run."""
    puppets.Puppets = Engines
    puppets.sessions = iter(lambda: str(uuid.uuid4()), None)
    post = Post()
    courier.send, post.down = post.send, {"b://"}
    team = Team(ROOT, PROJECT_YAML)
    for name, text in FILES.items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text)
    git(team.root, "init", "--template=", "-b", "main")
    git(team.root, "add", ".")
    git(team.root, "commit", "-m", "First")
    async with team:
        store_populated_records(team.app.store, ROOT / PROJECT)
        runs = {
            "built_in": await run_built_in_agent(team),
            "finished": await finish_run(team),
            "worktree": await leave_unmerged_worktree(team),
            "undelivered": await leave_undelivered_result(team),
            "interrupted": await interrupt_run(team),
        }
        await approve_and_deny_changes(team)
        await open_unlisted_directories(team)
        await configure(team, notify=[*post.received], notify_on=["done", "failed"])
        await create_schedules(team)
        await team.eventually(lambda: post.refused)
        runs["waiting"] = await wait_for_usage_limit(team)
        runs["running"] = await leave_running_turn(team)
    (ROOT / "registry.yaml").write_text("projects: [shop]\n")
    return runs


def check_coverage():
    """Fail if a table is empty, a setting is absent, or a field has only its default."""
    tables = {
        "tasks": records.Task,
        "conversations": records.Conversation,
        "nodes": records.Node,
        "worktrees": records.Worktree,
        "schedules": records.Schedule,
        "schedule_runs": records.PastRun,
    }
    settings = {
        "trust:%": approvals.Record,
        "visits": list[visits.Visit],
        "trips": dict[str, breakers.Trip],
        "limits": dict[str, events.Limits],
        "outbox": list[notifications.Note],
        **dict.fromkeys(["slug:%", "proposals", "refusals", "scheduler", "controller"], object),
    }
    with closing(sqlite3.connect(ROOT / "state/agentui.db")) as database:

        def select(sql, *values):
            rows = [row[0] for row in database.execute(sql, values)]
            assert rows and "[]" not in rows, f"No data for {sql} {values}"
            return rows

        for table in select("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            select(f"SELECT 1 FROM {table}")
        values = [
            *map(decode_event, select("SELECT data FROM events UNION SELECT data FROM drafts"))
        ]
        for table, kind in tables.items():
            values += [decode(kind, data) for data in select(f"SELECT data FROM {table}")]
        for key, kind in settings.items():
            rows = select("SELECT data FROM settings WHERE key LIKE ?", key)
            values += map(TypeAdapter(kind).validate_json, rows)
    unset = find_default_fields(values) - NEVER_STORED
    assert not unset, f"These fields have only their default: {sorted(unset)}"


def remove_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    ROOT.mkdir()
    try:
        os.environ.clear()
        os.environ.update(HOME=str(ROOT / "home"), PATH="/usr/bin:/bin", TZ="UTC")
        time.tzset()
        runs = asyncio.run(write_state())
        check_coverage()
        manifest = {"root": str(ROOT), "written_at": time.time(), "runs": runs}
        (ROOT / "manifest.json").write_text(json.dumps(manifest))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add(ROOT, ".", filter=remove_owner)
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
