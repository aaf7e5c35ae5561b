"""The agent loop, its context, its settings and the library."""

import asyncio
import json
import os
import re
import socket
import sys

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer

import agentui
from agentui.engines.api.clients import ProviderClient
from agentui.engines.api.settings import PROVIDERS, ProviderSettings
from agentui.project.snapshot import load_requested_project
from agentui.project.trust.env_file import describe_routes, read_project_env
from agentui.project.trust.grants import list_non_default_grants
from agentui.protocol.errors import Invalid
from agentui.protocol.events import Attachment, Notice, Retry, ToolResult
from tests.engines.api.harness import KEY
from tests.engines.steps import PIXEL_PNG
from tests.support import anthropic, openai

MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("sums")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run()
"""
on_anthropic = pytest.mark.parametrize("harness", ["anthropic"], indirect=True)


def join_notices(turn):
    return " ".join(notice.text for notice in turn.list_outputs(Notice))


async def test_a_projects_base_url_applies_only_once_approved_and_no_key_is_shown(harness, chat):
    url = harness.environ.pop("OPENAI_BASE_URL")
    file = chat.write_file(
        ".env", f'\ufeffexport OPENAI_BASE_URL="{url}/"\r\nOTHER_API_KEY={KEY}x\r\n'
    )
    (chat.root.parent / "home").mkdir(exist_ok=True)
    (chat.root.parent / "home/.env").write_text(f"OPENAI_BASE_URL={url}/user")
    assert "agentui trust" in (await chat.run_turn(state="error")).outcome.message
    assert not harness.model.requests
    assert url.removeprefix("http://") in describe_routes(file) and KEY not in describe_routes(file)

    chat.update_launch(project_hooks=True)
    harness.queue_tool_call("Read", file_path=".env")
    turn = chat.start_turn()
    await turn.answer(allow=True)
    await turn.end()
    assert harness.model.requests[-1].path == "/chat/completions"
    assert (
        "OTHER_API_KEY=[hidden" in harness.get_request_text()
        and KEY not in harness.get_request_text() + str(turn.outputs)
    )

    chat.write_file(".env", f'DEBUG=1\nOPENAI_BASE_URL="{url}\n')
    assert ".env, line 2: write NAME" in (await chat.run_turn(state="error")).outcome.message


@pytest.mark.parametrize("harness", ["ollama"], indirect=True)
async def test_openais_headers_do_not_go_to_ollama(harness, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: walrus\nAuthorization: Bearer walrus")
    monkeypatch.setenv("OPENAI_ORG_ID", "walrus")
    client = ProviderClient(
        ProviderSettings(harness.environ).resolve_endpoint(PROVIDERS["ollama"], None), {}
    )
    sent = await client.sdk.with_raw_response.chat.completions.create(model="m", messages=[])
    headers = dict(sent.http_request.headers)
    assert KEY in headers["authorization"] and "walrus" not in str(headers)
    await client.close()


async def test_a_gateway_gets_the_api_that_the_default_model_needs(harness, chat):
    del harness.environ["OPENAI_MODEL"]
    await chat.run_turn()
    assert harness.model.requests[-1].path == "/responses"
    harness.fail("logged_out")
    message = (await chat.run_turn(state="error")).outcome.message
    assert "Check OPENAI_API_KEY in the environment." in message


async def test_an_edit_that_would_remove_a_key_needs_approval(harness, chat):
    file = chat.write_file(".env", 'SIGNING_KEY="first-line-of-the-key\nsecond-line-of-the-key"\n')
    harness.queue_tool_call("Read", file_path=".env")
    harness.queue_tool_call(
        "Edit", file_path=".env", old_string="SIGNING", new_string="DEBUG=1\nSIGNING"
    )
    harness.write(".env", "SIGNING_KEY=yours\n")
    turn = chat.start_turn()
    assert [(await turn.answer(allow=True)).tool.name for _ in range(2)] == ["Read", "Edit"]
    question = await turn.answer(allow=False)
    await turn.end()
    assert question.tool.name == "Write" and "second-line" in file.read_text()
    assert "line-of" not in harness.get_request_text() + str(turn.outputs)


@on_anthropic
async def test_duplicate_call_ids_null_arguments_and_an_empty_reply_are_handled(harness, chat):
    names = [chat.write_file(name, f"the {name}").name for name in ("ibis", "heron")]
    calls = [
        anthropic.ToolUse("Read", {"file_path": name, "limit": None}, id="0") for name in names
    ]
    harness.model.push(anthropic.Reply(*calls), anthropic.Reply(anthropic.Text(" ")))
    turn = await chat.run_turn()
    assert "the ibis" in harness.get_request_text() and "the heron" in harness.get_request_text()
    assert len({result.call for result in turn.list_outputs(ToolResult)}) == 2
    assert turn.list_messages() == ["ok"]


@pytest.mark.parametrize("harness", ["groq"], indirect=True)
async def test_a_missing_key_says_what_to_set(harness, chat):
    del harness.environ["GROQ_API_KEY"]
    assert "Set GROQ_API_KEY" in (await chat.run_turn(state="error")).outcome.message
    assert "Set GROQ_API_KEY" in (await chat.engine.discover()).problem


@pytest.mark.parametrize("harness", ["ollama"], indirect=True)
async def test_an_ollama_that_is_down_or_lacks_the_model_says_what_to_run(harness, chat):
    with anthropic.ModelServer() as other_server:  # it answers 404 here
        harness.environ["OLLAMA_BASE_URL"] = other_server.url
        assert "`ollama pull mock`" in (await chat.run_turn(state="error")).outcome.message
        other_server.shutdown()
        other_server.process_request = lambda request, address: request.close()
        harness.environ["OLLAMA_API_KEY"] = "another"  # for a new connection
        disconnect_task = asyncio.create_task(asyncio.to_thread(other_server.handle_request))
        assert "`ollama serve`" in (await chat.run_turn(state="error")).outcome.message
        await disconnect_task


@on_anthropic
async def test_a_failed_stream_is_retried_and_a_truncated_reply_is_continued(harness, chat):
    harness.model.push(
        anthropic.Reply(anthropic.Text("lost"), anthropic.Drop()),
        anthropic.Reply(anthropic.Text("hal"), stop_reason="max_tokens"),
        anthropic.Reply(anthropic.Text("ves")),
    )
    turn = await chat.run_turn()
    assert turn.list_messages() == ["halves"] and len(turn.list_outputs(Retry)) == 1


async def test_max_steps_temperature_json_output_and_tools_are_applied(harness, chat):
    chat.update_launch(max_steps=2, temperature=0.3, json_output=True, tools=("Read", "time"))
    harness.queue_tool_call("Time")
    harness.queue_tool_call("Bash", command="true")
    turn = await chat.run_turn(state="error")
    assert "max_steps" in turn.outcome.message
    assert [result.failed for result in turn.list_outputs(ToolResult)] == [False, True]
    assert (
        harness.get_request_tools() == ["Read", "Time"]
        and harness.model.requests[-1].body["temperature"] == 0.3
    )
    harness.queue_reply("Sure!")
    harness.queue_reply('{"a": 1}')
    assert (await chat.run_turn()).list_messages() == ['{"a": 1}']
    harness.queue_reply(tag := '<dispatch agent="QA">Count.</dispatch>')
    chat.update_launch(tools=("Reed", "Bash(true:*)"))
    turn = await chat.run_turn()
    assert (
        turn.list_messages() == [tag]
        and harness.get_request_tools() == ["Bash"]
        and "names Reed," in join_notices(turn)
    )


async def test_compaction_clears_old_output_and_then_summarises(harness, chat):
    chat.write_file("big.txt", "a long line of pelicans\n" * 900)
    harness.queue_tool_call("TodoWrite", todos=[{"content": "feed the ibis"}])
    harness.queue_tool_call("Read", file_path="big.txt")
    await chat.run_turn("Remember the walrus.")
    await chat.engine.close()  # so the history comes from its file, and is measured again
    chat.update_launch(context_window=6000)
    assert "Cleared" in join_notices(await chat.run_turn())
    assert "walrus" in harness.get_request_text() and "pelicans" not in harness.get_request_text()

    harness.queue_reply("We spoke of animals.")
    turn = await chat.run_turn("the otter", compact=True)
    assert (
        "Summarised" in join_notices(turn)
        and not turn.list_messages()
        and "otter" in harness.get_request_text()
    )
    await chat.run_turn()
    assert (
        "animals" in harness.get_request_text()
        and "ibis" in harness.get_request_text()
        and "walrus" not in harness.get_request_text()
    )


async def test_context_files_and_skills_reach_the_model(harness, chat):
    chat.write_file("CLAUDE.md", "Use tabs.")
    chat.write_file(".claude/CLAUDE.md", "Be brief.")
    chat.write_file("../home/AGENTS.md", "Write Welsh.")
    (chat.root.parent / "private.md").write_text("the combination")
    (chat.root / "AGENTS.md").symlink_to("../private.md")
    chat.write_file(
        ".claude/skills/ship/SKILL.md", "---\ndescription: Releasing\n---\nTag it first."
    )
    chat.write_file(".claude/skills/ship/steps.md", "Then push.")
    await chat.run_turn()
    assert re.search(r"(?s)Welsh.*Use tabs.*Be brief.*ship: Releasing", harness.get_request_text())
    assert (
        "combination" not in harness.get_request_text()
        and "Tag it" not in harness.get_request_text()
    )
    for resource in ("", "steps.md", "../../../CLAUDE.md"):
        harness.queue_tool_call("Skill", name="ship", resource=resource)
    body, steps, outside = (await chat.run_turn()).list_outputs(ToolResult)
    assert "Tag it first." in body.output and "Then push." in steps.output and outside.failed


async def test_mcp_servers_start_once_approved_and_one_that_is_down_stops_nothing(harness, chat):
    servers = {
        "sums": {"command": sys.executable, "args": ["-c", MCP_SERVER]},
        "broken": {"command": "touch", "args": ["ran"]},
        "web": {"type": "http", "url": f"{harness.model.url}/mcp"},
    }
    chat.write_file(".mcp.json", json.dumps({"mcpServers": servers}))
    assert "not approved" in join_notices(await chat.run_turn())
    assert not (chat.root / "ran").exists()
    chat.update_launch(project_hooks=True)
    harness.queue_tool_call("mcp__sums__add", a=2, b=40)
    harness.queue_tool_call("mcp__sums__add", a=1, b=1)
    turn = chat.start_turn()
    assert (await turn.answer(always=True)).pattern == "mcp__sums__add"
    assert (await turn.end()).state == "ok"
    assert turn.list_outputs(ToolResult)[0].output == "42"
    assert "broken is down" in join_notices(turn) and "web is down" in join_notices(turn)


async def test_an_mcp_server_that_hangs_delays_only_one_turn(harness, chat, monkeypatch):
    chat.write_file(
        "../home/mcp.json", '{"mcpServers": {"slow": {"command": "cat", "args": ["pipe"]}}}'
    )
    os.mkfifo(chat.root / "pipe")
    monkeypatch.setattr("agentui.engines.api.mcp_servers.RETRY_AFTER", 0)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.01)
    monkeypatch.setattr("agentui.tools.mcp.START_TIMEOUT", 0.1)
    assert "slow is down: no answer" in join_notices(await chat.run_turn())
    monkeypatch.setattr("agentui.tools.mcp.START_TIMEOUT", 3600)
    assert not join_notices(await chat.run_turn())
    await chat.engine.close()


@on_anthropic  # which keeps a connection open
def test_the_library_continues_in_another_event_loop(harness, tmp_path):
    agent = agentui.Agent(root=tmp_path, environ=harness.environ)
    asyncio.run(agent.chat("Remember the walrus."))

    async def chat_again():
        async with agent:
            return await agent.chat("Go on.")

    assert asyncio.run(chat_again()) == "ok" and "walrus" in harness.get_request_text()


@on_anthropic
async def test_the_library_runs_custom_tools_and_middleware(harness, tmp_path):
    barrier, calls_seen = asyncio.Barrier(2), []

    async def meet(name: str) -> dict:
        """Returns only if two calls run at once."""
        await barrier.wait()
        return {"met": name}

    def deploy(json: int) -> str:
        return f"deployed {json}"

    class Log(agentui.Middleware):
        async def model(self, call, proceed):
            calls_seen.append("model")
            return await proceed(call)

        async def tool(self, use, proceed):
            calls_seen.append((await proceed(use)).text)
            return agentui.Result("noted")

    async with agentui.Agent(
        root=tmp_path,
        environ=harness.environ,
        tools=[agentui.tool(meet, effect="read"), deploy],
        middleware=[Log()],
        on_question=lambda question: "blue",
    ) as agent:
        harness.model.push(anthropic.Reply(*(anthropic.ToolUse("meet", {"name": n}) for n in "ab")))
        harness.queue_tool_call("deploy", json="7")
        harness.queue_tool_call("AskUserQuestion", question="Which?")
        assert await agent.chat("Remember the walrus.") == "ok"
        assert {'{"met":"a"}', '{"met":"b"}', "deployed 7", "blue"} < set(calls_seen)
        assert calls_seen.count("model") == 4 and "noted" in harness.get_request_text()
        assert (agent.stats.tools["meet"].calls, agent.stats.usage.output) == (2, 40)

        agent.plan = True
        harness.queue_tool_call("deploy", json=8)
        await agent.chat("Again.")
        assert (
            "deployed 8" not in calls_seen and "permission is `plan`" in harness.get_request_text()
        )
        await agent.compact()
        agent.reset()
        await agent.chat("Hello.")
        assert "summary" not in harness.get_request_text() and agent.stats.turns == 1


class Disconnect:
    def wait(self, seconds):
        raise ConnectionError


@pytest.mark.parametrize("harness", ["openai", "responses", "groq", "ollama"], indirect=True)
async def test_a_truncated_stream_is_not_treated_as_a_complete_reply(harness, chat):
    harness.model.push(openai.Reply("half", Disconnect()))
    assert (await chat.run_turn()).list_messages() == ["ok"]


@on_anthropic
async def test_the_conversation_recovers_from_a_rejected_image_or_context_overflow(harness, chat):
    (file := chat.root / "dot.png").write_bytes(PIXEL_PNG)
    harness.model.push(anthropic.Error(400, "invalid_request_error", "Could not process image"))
    image = Attachment(path=str(file), name="dot.png", media_type="image/png")
    assert "without the images" in join_notices(await chat.run_turn(images=(image,)))
    assert not harness.get_request_images()
    await chat.run_turn("walrus " * 3000)
    error_message = "prompt is too long: 210000 tokens > 200000 maximum"
    harness.model.push(anthropic.Error(400, "invalid_request_error", error_message))
    assert "Summarised" in join_notices(await chat.run_turn("The heron."))
    assert "walrus" not in harness.get_request_text() and "The heron." in harness.get_request_text()

    too_long = anthropic.Error(400, "invalid_request_error", "It exceeds the context size.")
    harness.model.responder = lambda request: (
        too_long if len(request.text) > 300_000 else anthropic.Reply(anthropic.Text("ok"))
    )
    assert "Send less" in (await chat.run_turn("walrus " * 50_000, state="error")).outcome.message
    await chat.run_turn("Less.")


async def test_a_history_truncated_by_a_crash_is_resumed(harness, chat):
    harness.queue_tool_call("Think", thought="hm")
    await chat.run_turn("Remember the walrus.")
    await chat.engine.close()
    [file] = (chat.root.parent / "home/sessions").iterdir()
    prompt, call, result, _ = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(prompt + call + result[:40])
    await chat.run_turn()
    assert "walrus" in harness.get_request_text() and "interrupted" in harness.get_request_text()


def test_a_route_in_a_projects_env_file_waits_for_approval_and_a_key_does_not(tmp_path):
    def list_changes(text):
        (tmp_path / ".env").write_text(text)
        return list_non_default_grants(
            tmp_path, load_requested_project(tmp_path, "agents: [{id: A}]", ["claude"]).grants
        )

    assert not list_changes("OPENAI_API_KEY=abc\nDEBUG=1")
    [change] = list_changes("https_proxy=http://me:sesame@proxy.test:8080")
    assert "proxy.test:8080" in change and "sesame" not in change


def test_a_projects_url_gets_the_projects_key_instead_of_the_shells(tmp_path):
    def resolve_key_and_host(project, **shell):
        (tmp_path / ".env").write_text(project)
        settings = ProviderSettings({"AGENTUI_HOME": str(home), **shell}, tmp_path, approved=True)
        endpoint = settings.resolve_endpoint(PROVIDERS["groq"], None)
        return endpoint.key, endpoint.display_url

    (home := tmp_path / "home").mkdir()
    (home / ".env").write_text("GROQ_API_KEY=user")
    assert resolve_key_and_host("") == ("user", "api.groq.com")
    key = "GROQ_API_KEY=project\n"
    assert resolve_key_and_host(key) == ("project", "api.groq.com")
    assert resolve_key_and_host(key, GROQ_API_KEY="shell") == ("shell", "api.groq.com")
    key_and_url = f"{key}GROQ_BASE_URL=http://gateway.test"
    assert resolve_key_and_host(key_and_url, GROQ_API_KEY="shell") == ("project", "gateway.test")


def test_an_invalid_env_line_is_an_error_only_for_a_variable_that_agentui_reads(tmp_path):
    (file := tmp_path / ".env").write_bytes(b"# caf\xe9\nsource x\nOPENAI_MODEL\ngroq_model=a\r\n")
    assert read_project_env(file) == {"GROQ_MODEL": "a"}
    for data in (b"OPENAI_API_KEY: a", b"set JIRA_URL=a", "OLLAMA_HOST=a\r\n".encode("utf-16")):
        file.write_bytes(data)
        with pytest.raises(Invalid, match="line 1"):
            read_project_env(file)
        assert describe_routes(file) is None


async def test_a_users_mcp_server_is_called_over_http(harness, chat):
    sums = MCPServer("sums")
    sums.tool(name="double")(double)
    server = uvicorn.Server(uvicorn.Config(sums.streamable_http_app(), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        harness.environ["PORT"] = str(listener.getsockname()[1])
        entry = {"type": "http", "url": "http://127.0.0.1:${PORT}/mcp"}
        chat.write_file("../home/mcp.json", json.dumps({"mcpServers": {"sums": entry}}))
        chat.update_launch(permission="full", tools=("mcp__sums",))
        harness.queue_tool_call("mcp__sums__double", number=21)
        assert (await chat.run_turn()).list_outputs(ToolResult)[0].output == "42"
        assert harness.get_request_tools() == ["mcp__sums__double"]
        await chat.engine.close()
        server.should_exit = True
        await serving


def double(number: int) -> int:
    return 2 * number


async def test_discovery_without_the_extra_reports_how_to_install_it(chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    info = await chat.engine.discover()
    assert not info.installed and info.fix.endswith("[api]'")
