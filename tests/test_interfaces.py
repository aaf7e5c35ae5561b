"""One scripted run produces the same result through every interface."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import agentui
from tests.support.anthropic import Reply, Text
from tests.support.chat import Chat
from tests.support.fake_engine import format_dispatch
from tests.support.mcp import call, tools

MESSAGE = "Ship the 日本語 menu"
RESULT = "Shipped: Tiếng Việt 🎉"

# Follows docs/websocket.md, since a browser cannot set a header.
WEBSOCKET_SCRIPT = """([token, message]) => new Promise((resolve, reject) => {
    const protocols = ["agentui", `bearer.${encodeURIComponent(token)}`];
    const socket = new WebSocket(`ws://${location.host}/api/ws`, protocols);
    socket.onclose = reject;
    socket.onopen = () =>
        socket.send(JSON.stringify({ type: "chat", project: "shop", agent: "BOSS", message }));
    let text;
    socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        if (event.type === "message") text = event.text;
        if (event.type === "task" && !event.parent && event.ended) resolve(text);
    };
})"""


@pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: BOSS, model: demo}]")
def test_every_interface_produces_the_same_run(server, model, page, monkeypatch):
    monkeypatch.setenv("AGENTUI_HOME", str(server.home))

    def run_in_page():
        chat = Chat.open(page)
        chat.send(MESSAGE)
        expect(chat.replies.last).to_contain_text(RESULT)
        return RESULT

    def run_in_terminal():
        result = server.run_cli("run", MESSAGE, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)["result"]

    async def run_in_python():
        async with agentui.open_project(server.root) as project:
            return (await project.run(MESSAGE)).result

    async def run_over_mcp():
        async with tools(server, mode="legacy") as client:  # the handshake of older clients
            return (await call(client, "run_agent", agent_name="BOSS", input=MESSAGE))["result"]

    def run_in_thread(run_interface):
        with ThreadPoolExecutor() as pool:  # Playwright owns this thread's loop
            return pool.submit(asyncio.run, run_interface()).result()

    def summarize_task(task):
        compared_keys = ("agent", "prompt", "state", "engine", "turns", "result")
        return [task[key] for key in compared_keys], [
            summarize_task(child) for child in task["children"]
        ]

    interfaces = {
        "page": run_in_page,
        "terminal": run_in_terminal,
        "Python": lambda: run_in_thread(run_in_python),
        "MCP": lambda: run_in_thread(run_over_mcp),
        "WebSocket": lambda: page.evaluate(WEBSOCKET_SCRIPT, [server.token, MESSAGE]),
    }
    summaries = []
    for name, run_interface in interfaces.items():
        model.push(Reply(Text(format_dispatch("API"))), Reply(Text(RESULT)))
        assert run_interface() == RESULT, name
        summaries.append(
            summarize_task(server.wait_for_task(server.get("/api/projects/shop/runs")[0], "ok"))
        )
        assert summaries[-1] == summaries[0], name
    assert summaries[0][0] == ["BOSS", MESSAGE, "ok", "claude", 2, RESULT]
    expect(Chat.of(page, "BOSS").sent).to_have_text([MESSAGE] * len(interfaces))
