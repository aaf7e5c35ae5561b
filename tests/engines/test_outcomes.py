"""A turn that a CLI reports as a success, or never ends, although it failed."""

import asyncio
import json
import re

import pytest

from agentui.protocol.events import Notice, Retry
from agentui.protocol.turns import Accepted
from tests.engines.driver import open_chat, open_fake_acp_chat, open_harness
from tests.support import anthropic, openai

pytestmark = pytest.mark.timeout(300)

BLOCKING_HOOK = "if grep -q hunter2; then echo no passwords >&2; exit 2; fi"
STOPPING_HOOK = """echo '{"continue": false, "stopReason": "out of budget"}'"""


@pytest.fixture
def harness(request, tmp_path):
    with open_harness(request.param, tmp_path) as harness:
        yield harness


@pytest.fixture
async def chat(harness, tmp_path):
    async with open_chat(harness, tmp_path) as chat:
        yield chat


@pytest.fixture
async def fake_chat(tmp_path):
    async with open_fake_acp_chat(tmp_path) as chat:
        yield chat


async def install_hook(harness, chat, event, command):
    """Adds the hook to the user's own settings."""
    path = {
        "claude": ".claude/settings.json",
        "codex": ".codex/hooks.json",
        "grok": ".grok/hooks/own.json",
        "gemini": ".gemini/settings.json",
    }[harness.name]
    file = chat.root.parent / "home" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    settings = json.loads(file.read_text()) if file.exists() else {}
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
    file.write_text(json.dumps(settings | {"hooks": hooks}))
    chat.update_launch(project_hooks=True)  # gemini runs no hook in an untrusted directory
    if harness.name == "codex":
        await trust_codex_hook(harness)


async def trust_codex_hook(harness):
    """codex runs a hook only if config.toml has its hash."""
    server = await asyncio.create_subprocess_exec(
        *("codex", "app-server"), env=harness.environ, cwd=harness.home, stdin=-1, stdout=-1
    )
    initialize_request = {
        "id": 1,
        "method": "initialize",
        "params": {"clientInfo": {"name": "t", "version": "1"}},
    }
    for message in (initialize_request, {"id": 2, "method": "hooks/list", "params": {}}):
        server.stdin.write(f"{json.dumps(message)}\n".encode())
    while (response := json.loads(await server.stdout.readline())).get("id") != 2:
        pass
    await server.communicate(b"")
    [hook] = response["result"]["data"][0]["hooks"]
    with (harness.home / harness.settings).open("a") as settings:
        settings.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


@pytest.mark.parametrize(
    ("harness", "event", "reason"),
    [
        ("claude", "UserPromptSubmit", "no passwords"),
        ("codex", "UserPromptSubmit", "no passwords"),
        ("grok", "UserPromptSubmit", "no passwords"),
        ("gemini", "BeforeAgent", "hook may have blocked"),  # it does not report the reason
    ],
    indirect=["harness"],
)
async def test_a_prompt_that_a_hook_blocks_is_an_error_and_not_accepted(
    harness, chat, event, reason
):
    await install_hook(harness, chat, event, BLOCKING_HOOK)
    turn = await chat.run_turn("It is hunter2.", state="error")
    # `failed` does not fail over, which would bypass the hook.
    assert turn.outcome.failure == "failed" and reason in turn.outcome.message
    assert not turn.list_outputs(Accepted)
    await chat.run_turn()
    assert "hunter2" not in harness.get_request_text()


@pytest.mark.parametrize("harness", ["claude"], indirect=True)
async def test_a_hook_that_stops_the_turn_after_a_tool_call_is_an_error(harness, chat):
    await install_hook(harness, chat, "PostToolUse", STOPPING_HOOK)
    harness.run("ls")
    assert "stopped by a hook" in (await chat.run_turn(state="error")).outcome.message


@pytest.mark.parametrize("harness", ["claude", "codex"], indirect=True)
async def test_a_stop_hook_after_a_complete_reply_is_no_error(harness, chat):
    await install_hook(harness, chat, "Stop", STOPPING_HOOK)
    assert (await chat.run_turn()).list_messages() == ["ok"]


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode"], indirect=True)
async def test_an_empty_response_is_an_error(harness, chat):
    api = anthropic if harness.name == "claude" else openai
    harness.model.responder = lambda request: api.Reply()
    assert "no reply" in (await chat.run_turn(state="error")).outcome.message


async def test_an_empty_chunk_is_no_reply(fake_chat):
    assert "no reply" in (await fake_chat.run_turn("empty", state="error")).outcome.message


@pytest.mark.parametrize("harness", ["opencode"], indirect=True)
async def test_a_truncated_response_is_an_error(harness, chat, monkeypatch):
    def generate_truncated_events(reply):
        for event in openai.chat_events(reply):
            yield json.loads(json.dumps(event).replace('"stop"', '"length"'))

    monkeypatch.setitem(openai.EVENTS, "chat", generate_truncated_events)
    assert "ran out of tokens" in (await chat.run_turn(state="error")).outcome.message


@pytest.mark.parametrize(
    ("status", "failure"),
    [(401, "logged_out"), (429, "usage_limit"), (500, "down"), (400, "failed")],
)
async def test_copilots_error_before_end_turn_is_a_failure(fake_chat, status, failure):
    turn = await fake_chat.run_turn(f"copilot-{status}", state="error")
    assert turn.outcome.failure == failure and f"{status} No luck" in turn.outcome.message
    assert turn.list_outputs(Retry) and not turn.list_messages() and not turn.list_outputs(Accepted)


async def test_a_reply_that_looks_like_copilots_error_is_a_reply(fake_chat):
    turn = await fake_chat.run_turn("quote-error")
    assert turn.list_messages() == ["Error: 401 Authentication failed."]


@pytest.mark.parametrize("harness", ["opencode"], indirect=True)
async def test_a_compaction_loop_is_an_error_and_its_summaries_are_no_replies(harness, chat):
    file = harness.home / harness.settings
    settings = json.loads(file.read_text())
    settings["provider"]["mock"]["models"]["mock"]["limit"] = {"context": 120, "output": 50}
    file.write_text(json.dumps(settings))
    turn = chat.start_turn()
    await turn.wait_until(lambda: turn.task.done() or len(harness.model.requests) > 20)
    assert turn.task.done(), "it is still looping"
    assert re.search("compacted.*context window is too small", turn.task.result().message)
    assert {notice.kind for notice in turn.list_outputs(Notice)} == {"compacted"}
    assert set(turn.list_messages()) == {"ok"}  # the scripted summary is "Untitled"


@pytest.mark.parametrize(
    "harness", ["claude", "codex", "grok", "gemini", "opencode"], indirect=True
)
async def test_a_silent_tool_call_runs_until_its_cli_freezes(harness, chat):
    stall_timeout = 4
    chat.update_launch(permission="full")
    command = "touch started; sleep 100"
    if harness.name == "codex":
        harness.queue_tool_call("exec_command", cmd=command, login=False, yield_time_ms=30_000)
    else:
        harness.run(command)
    turn = chat.start_turn(stall_timeout=stall_timeout)
    await turn.wait_until((chat.root / "started").exists)
    await asyncio.wait([turn.task], timeout=1.4 * stall_timeout)
    assert not turn.task.done(), turn.task.result()
    for process in chat.list_processes():
        process.suspend()
    outcome = await turn.end()
    assert outcome.failure == "stalled" and "frozen" in outcome.message
    assert not chat.list_processes()


async def test_an_agent_that_reads_no_request_during_a_tool_call_is_not_frozen(fake_chat):
    await fake_chat.run_turn("long-command", stall_timeout=0.5)
