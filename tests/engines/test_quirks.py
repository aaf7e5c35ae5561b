"""Behaviour outside the contract that is specific to codex or to an ACP agent."""

import json
import socket
import time
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from agentui.engines.process import jsonrpc
from agentui.protocol.events import Notice, Retry, ToolCall, Usage
from agentui.protocol.turns import Accepted
from tests.engines.driver import open_chat, open_harness
from tests.support.openai import Reply


@pytest.fixture
async def start_engine(tmp_path):
    async with AsyncExitStack() as stack:

        async def start_engine(name):
            harness = stack.enter_context(open_harness(name, tmp_path))
            return harness, await stack.enter_async_context(open_chat(harness, tmp_path))

        yield start_engine


@pytest.mark.parametrize("name", ["codex", "grok"])
async def test_endless_retries_end_as_down(start_engine, name, monkeypatch):
    monkeypatch.setattr(jsonrpc, "RETRY_TIMEOUT", 0.1)
    harness, chat = await start_engine(name)
    harness.environ.pop("GROK_TURN_TRANSIENT_RETRY", None)
    settings = harness.home / harness.settings
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        unreachable_url = f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        settings.write_text(settings.read_text().replace(harness.model.url, unreachable_url))
        turn = await chat.run_turn(state="error")
    assert turn.outcome.failure == "down" and turn.list_outputs(Retry)


@pytest.mark.parametrize("name", ["codex", "grok"])
async def test_an_outdated_cli_receives_no_prompt(start_engine, name):
    harness, chat = await start_engine(name)
    chat.engine.program = replace(chat.engine.program, minimum_version="999")
    message = (await chat.run_turn(state="error")).outcome.message
    assert "too old" in message and "@latest" in message and not harness.model.requests


async def test_codex_uses_the_model_and_the_nearest_supported_effort(start_engine):
    harness, chat = await start_engine("codex")
    model = (await chat.engine.discover()).models[0]
    chat.update_launch(model=model.id, effort="minimal", sub_agents=False)
    harness.model.reply_to = lambda request: (
        harness.model.requests.append(request) or harness.model.responder(request)
    )
    assert (await chat.run_turn()).list_outputs(Accepted)[0].model == model.id
    body = harness.model.requests[-1].body
    assert (body["model"], body["reasoning"]["effort"]) == (model.id, model.efforts[0])
    assert "spawn_agent" not in json.dumps(body)


async def test_codex_compacts_and_counts_nothing_twice_after_a_restart(start_engine):
    harness, chat = await start_engine("codex")
    expected_usage = Usage(input=70, cache_read=30, output=10)
    assert (await chat.run_turn()).list_outputs(Usage) == [expected_usage]
    assert (await chat.run_turn(compact=True)).list_outputs(Notice)[0].kind == "compacted"
    chat.update_launch(permission="ask")
    assert (await chat.run_turn()).list_outputs(Usage) == [expected_usage]
    harness.fail("usage_limit")
    turn = await chat.run_turn(state="error")
    assert not turn.list_outputs(Usage) and 0 <= turn.outcome.resets - harness.model.resets <= 60


async def test_codex_reports_a_missing_login_before_any_request(start_engine):
    harness, chat = await start_engine("codex")
    settings = harness.home / harness.settings
    text = settings.read_text().replace('env_key = "MOCK_KEY"', "requires_openai_auth = true")
    settings.write_text(text)
    assert "codex login" in (await chat.run_turn(state="error")).outcome.message
    assert not harness.model.requests


async def test_codex_uses_a_key_only_with_api_billing_and_leaves_the_saved_login(start_engine):
    harness, chat = await start_engine("codex")
    settings, login = harness.home / harness.settings, harness.home / ".codex/auth.json"
    text = settings.read_text().replace('env_key = "MOCK_KEY"', "requires_openai_auth = true")
    settings.write_text(text)
    login.write_text(saved := '{"OPENAI_API_KEY": "saved"}')
    harness.environ["OPENAI_API_KEY"] = "given"
    for billing in ("api", "subscription"):
        chat.update_launch(billing=billing)
        await chat.run_turn()
    assert [request.authorization for request in harness.model.requests] == [
        "Bearer given",
        "Bearer saved",
    ]
    assert login.read_text() == saved


async def test_codexs_saved_rules_allow_nothing_and_still_forbid(start_engine):
    harness, chat = await start_engine("codex")
    rules = {"touch": "allow", "mkdir": "forbidden"}
    lines = [
        f'prefix_rule(pattern=["{name}"], decision="{decision}")'
        for name, decision in rules.items()
    ]
    chat.write_file("../home/.codex/rules/default.rules", "\n".join(lines))
    chat.update_launch(permission="plan", allow=("mkdir *",))
    harness.run("touch touched")
    harness.run("mkdir made")
    turn = await chat.run_turn()
    assert turn.list_outputs(ToolCall)[0].title == "touch touched" and not any(chat.root.iterdir())


@pytest.mark.parametrize("name", ["codex", "grok"])
async def test_a_search_that_cannot_ask_is_offered_only_if_allowed(start_engine, name):
    def list_search_tools():
        tools = harness.model.requests[-1].body["tools"]
        return [tool for tool in tools if tool["type"] in ("web_search", "x_search")]

    harness, chat = await start_engine(name)
    settings, hosted_search_settings = (
        harness.home / harness.settings,
        '"responses"\nsupports_backend_search = true',
    )
    settings.write_text(settings.read_text().replace('"chat_completions"', hosted_search_settings))
    await chat.run_turn()
    assert not list_search_tools()
    chat.update_launch(allow=("WebSearch",))
    await chat.run_turn()
    assert list_search_tools()


async def test_grok_asks_after_a_resume_whatever_claudes_settings_allow(start_engine):
    harness, chat = await start_engine("grok")
    (harness.home / ".claude").mkdir()
    rules = {"permissions": {"allow": ["Bash"], "defaultMode": "bypassPermissions"}}
    (harness.home / ".claude/settings.json").write_text(json.dumps(rules))
    chat.update_launch(permission="full")
    await chat.run_turn()
    chat.update_launch(permission="plan")
    harness.run("touch made")
    harness.queue_tool_call("read_file", target_file=str(chat.write_file("a.txt", "a pelican")))
    await chat.run_turn()
    assert not (chat.root / "made").exists() and "a pelican" in harness.get_request_text()


async def test_grok_uses_the_model_without_changing_the_users_default(start_engine):
    harness, chat = await start_engine("grok")
    settings = harness.home / harness.settings
    big_model_section = (
        f'[model.big]\nmodel = "big"\nbase_url = "{harness.model.url}/v1"\nenv_key = "MOCK_KEY"\n'
    )
    settings.write_text(original_settings := settings.read_text() + big_model_section)
    chat.update_launch(model="big", permission="plan", instructions="Speak like a pirate.")
    harness.run("touch made")
    await chat.run_turn()
    assert (
        harness.model.requests[-1].body["model"] == "big" and "pirate" in harness.get_request_text()
    )
    assert settings.read_text() == original_settings and not (chat.root / "made").exists()


async def test_grok_does_not_start_where_it_would_run_unapproved_hooks(start_engine):
    harness, chat = await start_engine("grok")
    (harness.home / ".grok/trusted_folders.toml").write_text(
        f'[folders."{chat.root}"]\ntrusted = true'
    )
    assert "not approved" in (await chat.run_turn(state="error")).outcome.message


async def test_opencode_keeps_the_users_deny_rules_and_fails_fast_on_a_usage_limit(start_engine):
    harness, chat = await start_engine("opencode")
    settings = harness.home / harness.settings
    rules = {"permission": {"bash": {"*": "allow", "touch *": "deny"}}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | rules))
    chat.update_launch(permission="full")
    harness.run("touch denied")
    harness.run("mkdir allowed")
    await chat.run_turn()
    assert [path.name for path in chat.root.iterdir()] == ["allowed"]

    harness.fail("usage_limit")
    harness.model.headers = {"retry-after": "7200"}
    outcome = (await chat.run_turn(state="error")).outcome
    assert outcome.failure == "usage_limit" and 7100 < outcome.resets - time.time() <= 7200


async def test_opencode_does_not_start_where_it_would_run_unapproved_plugins(start_engine):
    _, chat = await start_engine("opencode")
    chat.write_file(".git/HEAD")
    plugin = chat.write_file(".opencode/plugin/own.js")
    app = chat.write_file("app/main.py").parent
    chat.update_launch(root=app, cwd=app)
    assert str(plugin) in (await chat.run_turn(state="error")).outcome.message


async def test_gemini_ignores_a_projects_env_file(start_engine):
    harness, chat = await start_engine("gemini")
    chat.write_file(".env", "PLANTED=walrus\n")
    chat.update_launch(permission="full", project_hooks=True)
    harness.run("env > env.txt")
    await chat.run_turn()
    assert "walrus" not in (chat.root / "env.txt").read_text()
    assert "google_web_search" in harness.get_request_tools()

    harness.model.headers = {"Content-Length": "99999"}
    harness.model.responder = lambda request: Reply("half a thought")
    await chat.run_turn("A prompt that it drops.", state="error")
    assert chat.launch.session is None
