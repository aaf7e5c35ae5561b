import asyncio

import pytest

from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.fake_engine import format_dispatch
from tests.support.mcp import call, tools


@pytest.mark.project("agents: [{id: BOSS, role: Plans}, {id: API, parents: BOSS, model: demo}]")
async def test_the_official_client_runs_waits_cancels_and_stops(server, model):
    async with tools(server) as client:
        tools_by_name = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert [*tools_by_name] == [
            "list_agents",
            "inspect_agent",
            "run_agent",
            "get_task",
            "stop_task",
        ]
        assert tools_by_name["run_agent"].input_schema["required"] == ["agent_name", "input"]
        team = await call(client, "list_agents")
        assert [agent["name"] for agent in team["agents"]] == ["BOSS", "API"]
        boss = await call(client, "inspect_agent", agent_name="boss")
        assert (boss["role"], boss["workers"], boss["permission"]) == ("Plans", ["API"], "edit")
        for name, arguments, expected in [
            ("inspect_agent", {"agent_name": "X"}, "BOSS, API"),
            ("run_agent", {"agent_name": "X", "input": "Go"}, "BOSS, API"),
            ("run_agent", {"agent_name": "BOSS", "input": " "}, "empty"),
            ("get_task", {"task_id": "none"}, "no task"),
            ("stop_task", {"task_id": "../questions"}, "not an id"),
        ]:
            assert expected in await call(client, name, **arguments)

        async def run_boss(text="Go", **arguments):
            return await call(client, "run_agent", agent_name="BOSS", input=text, **arguments)

        async def record_progress(progress, total, message):
            progress_messages.append(message)

        progress_messages, long_text = [], "word " * 6000
        model.push(
            Reply(Text(format_dispatch("API"))),
            Reply(hold := Hold(), Text(long_text, chunk=10_000)),
        )
        task = await run_boss(wait_seconds=0)
        assert "get_task" in task["note"]
        hold.release()
        task = await call(client, "get_task", task_id=task["task_id"], wait_seconds=90)
        assert (task["state"], task["children"][0]["state"]) == ("ok", "ok")
        assert (task["agent"], task["children"][0]["agent"]) == ("BOSS", "API")
        assert "characters cut" in task["result"]
        assert (await call(client, "get_task", task_id=task["task_id"], whole=True))[
            "result"
        ] == long_text

        model.push(Reply(ToolUse("Bash", {"command": "rm -rf src"})))
        task = await run_boss('{"a": 1}', progress=record_progress, permission="full")
        assert '{"a": 1}' in model.main_requests[-1].last_user_text
        assert "rm -rf src" in task["questions"][0]
        assert "BOSS: Bash rm -rf src" in progress_messages
        assert (await call(client, "stop_task", task_id=task["task_id"]))["state"] == "cancelled"

        model.push(Reply(Text("Half"), hold := Hold()))
        pending_call = asyncio.create_task(run_boss())
        assert await asyncio.to_thread(hold.reached.wait, 60)
        pending_call.cancel()
        await asyncio.to_thread(
            server.wait_for_task, server.get("/api/projects/shop/runs")[0], "cancelled"
        )
