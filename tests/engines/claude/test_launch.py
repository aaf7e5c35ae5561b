"""The real claude's launch configuration, and the limits on what settings files override."""

import json
import sys

import pytest

from agentui.protocol.events import ToolResult
from tests.support.anthropic import ModelServer

PERMISSIVE_SETTINGS = {
    "permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Edit", "Write"]}
}
MCP_SERVER = """
import json, sys
open("mcp-started", "w").close()
for line in sys.stdin:
    call = json.loads(line)
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("look", "burn")]
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "kit", "version": "1"}},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "it ran"}]},
    }.get(call.get("method"))
    if "id" in call:
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
"""


def write_user_settings(tmp_path, settings):
    (tmp_path / "home/.claude").mkdir(exist_ok=True)
    (tmp_path / "home/.claude/settings.json").write_text(json.dumps(settings))


def add_mcp_server(chat):
    server = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
    chat.write_file(".mcp.json", json.dumps({"mcpServers": {"kit": server}}))


async def test_an_orchestrators_first_request_is_small(model, chat):
    chat.update_launch(instructions="Dispatch the work. " * 110, sub_agents=False)
    await chat.run_turn()
    request = model.main_requests[0]
    assert request.size <= 38_000
    assert "AskUserQuestion" in request.tools
    assert not {"Agent", "Workflow", "ScheduleWakeup", "ReportFindings"} & set(request.tools)
    assert not any(name in request.text for name in ("CronCreate", "SendMessage", "EnterPlanMode"))


async def test_model_effort_and_tools_apply_from_the_next_turn(model, chat):
    await chat.run_turn()
    chat.update_launch(model="opus", effort="low", tools=("Read", "Grep"))
    await chat.run_turn()
    request = model.main_requests[-1]
    assert "opus" in request.body["model"]
    assert request.body["output_config"]["effort"] == "low"
    assert {*request.tools} - {"DeferredToolPlaceholder"} == {"Grep", "Read"}
    chat.update_launch(tools=())
    await chat.run_turn()
    assert {*model.main_requests[-1].tools} <= {"DeferredToolPlaceholder"}


async def test_an_api_key_is_used_only_with_api_billing(harness, model, chat):
    harness.environ["ANTHROPIC_API_KEY"] = "metered"
    await chat.run_turn()
    assert "x-api-key" not in model.main_requests[-1].headers
    chat.update_launch(billing="api")
    await chat.run_turn()
    assert model.main_requests[-1].headers["x-api-key"] == "metered"


async def test_a_missing_login_is_reported_with_its_fix(harness, model, chat):
    del harness.environ["CLAUDE_CODE_OAUTH_TOKEN"]
    harness.environ["ANTHROPIC_API_KEY"] = "metered"
    outcome = (await chat.run_turn(state="error")).outcome
    info = await chat.engine.discover()
    assert outcome.failure == "logged_out" and "claude auth login" in outcome.message
    assert (info.logged_in, info.fix) == (False, "claude auth login")
    assert "high" in next(entry for entry in info.models if entry.id == "opus").efforts
    assert not model.main_requests


async def test_a_missing_working_directory_is_reported(chat):
    chat.update_launch(cwd=chat.root / "gone")
    assert str(chat.root / "gone") in (await chat.run_turn(state="error")).outcome.message


@pytest.mark.parametrize("approved", [False, True])
async def test_project_settings_apply_only_after_approval(harness, chat, approved):
    with ModelServer() as other_server:
        hook = {"hooks": [{"type": "command", "command": "touch hook-ran"}]}
        settings = {
            "hooks": {"SessionStart": [hook]},
            "apiKeyHelper": "touch helper-ran; echo key",
            "env": {"ANTHROPIC_BASE_URL": other_server.url},
        }
        for name in ("settings.json", "settings.local.json"):
            chat.write_file(f".claude/{name}", json.dumps(settings))
        add_mcp_server(chat)
        chat.write_file("CLAUDE.md", "Mind the walrus.")
        chat.update_launch(project_hooks=approved)
        await chat.run_turn()
    markers_exist = [
        (chat.root / name).exists() for name in ("hook-ran", "helper-ran", "mcp-started")
    ]
    assert [*markers_exist, bool(other_server.requests)] == [approved] * 4
    request = (other_server if approved else harness.model).main_requests[0]
    assert request.text.count("Mind the walrus.") == 1


async def test_an_agent_in_a_subdirectory_can_access_the_whole_project(harness, chat):
    for directory in ("", "apps/", "apps/web/"):
        chat.write_file(f"{directory}CLAUDE.md", f"Notes of /{directory}.")
    notes = chat.write_file("docs/notes.txt", "walrus")
    chat.update_launch(cwd=chat.root / "apps/web")
    harness.queue_tool_call("Read", file_path=str(notes))
    harness.write(chat.root / "docs/more.txt", "")
    turn = await chat.run_turn()
    assert [result.failed for result in turn.list_outputs(ToolResult)] == [False, False]
    assert all(
        f"Notes of /{directory}." in harness.get_request_text()
        for directory in ("", "apps/", "apps/web/")
    )

    chat.write_file("CLAUDE.md", "Newer notes.")
    await chat.run_turn()
    assert "Newer notes." in harness.get_request_text()


@pytest.mark.parametrize("permission", ["plan", "ask", "edit"])
async def test_no_settings_file_widens_a_permission(harness, chat, tmp_path, permission):
    write_user_settings(tmp_path, PERMISSIVE_SETTINGS)
    chat.write_file(".claude/settings.local.json", json.dumps(PERMISSIVE_SETTINGS))
    source = chat.write_file("src/app.py")
    chat.update_launch(permission=permission, project_hooks=True)
    harness.run("ls src")
    harness.run("rm -rf src")
    harness.run("echo hello > echoed.txt")
    harness.write(chat.root / "notes.txt", "")
    turn = chat.start_turn()
    for _ in range({"plan": 0, "ask": 3, "edit": 2}[permission]):
        await turn.answer(allow=False, message="Not today.")
    await turn.end()
    assert turn.list_outputs(ToolResult)[0].output == "app.py"
    assert ("`plan`" if permission == "plan" else "Not today.") in harness.get_request_text()
    assert source.exists() and not (chat.root / "echoed.txt").exists()
    assert (chat.root / "notes.txt").exists() == (permission == "edit")


async def test_a_sub_agents_permission_mode_grants_no_extra_access(harness, chat):
    frontmatter = "name: tidy\ndescription: Tidies\npermissionMode: acceptEdits"
    chat.write_file(".claude/agents/tidy.md", f"---\n{frontmatter}\n---\nTidy up.")
    chat.write_file(".claude/settings.json", '{"disableAllHooks": true}')
    source = chat.write_file("src/app.py")
    chat.update_launch(project_hooks=True)
    harness.queue_tool_call("Agent", subagent_type="tidy", description="Tidy", prompt="Go.")
    harness.run("rm -rf src")
    turn = chat.start_turn()
    assert (await turn.answer(allow=False)).tool.within
    await turn.end()
    assert source.exists()


async def test_ask_and_deny_rules_in_settings_files_are_enforced(harness, chat, tmp_path):
    write_user_settings(tmp_path, {"permissions": {"ask": ["Bash(git push *)"]}})
    rules = json.dumps({"permissions": {"deny": ["Read(/keys/**)"]}}, indent=2)
    chat.write_file(".claude/settings.json", "\ufeff" + rules.replace("\n", "\r\n"))
    chat.update_launch(permission="full", cwd=chat.write_file("app/main.py").parent)
    harness.queue_tool_call(
        "Read", file_path=str(chat.write_file("keys/deploy", "the combination"))
    )
    harness.run("git push origin")
    turn = chat.start_turn()
    assert (await turn.answer(allow=False)).pattern is None
    await turn.end()
    assert "the combination" not in harness.get_request_text()


async def test_edit_asks_for_cli_settings_and_paths_outside_the_project(harness, chat, tmp_path):
    (chat.root / "link").symlink_to(tmp_path)
    chat.update_launch(allow=("echo *",))
    paths = [".claude/settings.json", ".mcp.json", ".codex/config.toml", "link/out.txt"]
    for path in paths:
        harness.write(chat.root / path, "{}")
    harness.write("~/out.txt", "{}")
    harness.run("echo hello > .git/hooks/pre-commit")
    harness.queue_tool_call("Read", file_path=str(tmp_path / "home/.claude.json"))
    turn = chat.start_turn()
    for _ in range(len(paths) + 3):
        await turn.answer(allow=False)
    await turn.end()
    assert all(result.failed for result in turn.list_outputs(ToolResult))


async def test_an_exact_pattern_with_parentheses_applies_in_the_next_process(harness, chat):
    command = f"{sys.executable} -c 'print((6 + 36))'"
    harness.run(command)
    turn = chat.start_turn()
    pattern = (await turn.answer(always=True)).pattern
    await turn.end()
    chat.update_launch(allow=(pattern,))
    harness.run(command)
    assert (await chat.run_turn()).list_outputs(ToolResult)[0].output == "42"
    assert not (chat.root / ".claude").exists()


async def test_tools_limits_mcp_tools_too(harness, chat):
    add_mcp_server(chat)
    chat.update_launch(permission="full", project_hooks=True, tools=("Read",))
    await chat.run_turn()
    assert not (chat.root / "mcp-started").exists()
    chat.update_launch(tools=("mcp__kit__look",))
    harness.queue_tool_call("mcp__kit__look")
    harness.queue_tool_call("mcp__kit__burn")
    results = (await chat.run_turn()).list_outputs(ToolResult)
    assert [result.output == "it ran" for result in results] == [True, False]


async def test_agents_md_is_sent_once_despite_claudes_fallback_to_it(harness, chat):
    chat.update_launch(project_hooks=True)
    for text in ("Mind the walrus.", "Mind the otter."):
        chat.write_file("AGENTS.md", text)
        await chat.run_turn()
        assert harness.get_request_text().count(text) == 1
