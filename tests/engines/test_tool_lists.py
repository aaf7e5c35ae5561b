"""An agent's `tools` and `allow: [WebSearch]`, on each real CLI."""

import pytest

from agentui.protocol.events import ToolResult
from tests.engines.driver import open_chat, open_harness

pytestmark = pytest.mark.timeout(300)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "grok", "opencode"])
async def test_a_tool_list_is_enforced_with_full_permission(name, tmp_path):
    with open_harness(name, tmp_path) as harness:
        async with open_chat(harness, tmp_path) as chat:
            tools = ("Read", "Bash(mkdir:*)", "Agent")
            chat.update_launch(permission="full", allow=("touch *",), tools=tools)
            harness.write(chat.root / "written.txt", "text\n")
            harness.run("touch touched")
            harness.run("mkdir made")
            turn = await chat.run_turn()
            assert [file.name for file in chat.root.iterdir()] == ["made"], turn.list_outputs(
                ToolResult
            )
            if name not in ("claude", "codex"):  # whose sub-agents are restricted to the list too
                assert harness.sub_agent_tool not in harness.get_request_tools()
            if name in ("codex", "gemini"):  # whose search would not ask
                assert not [tool for tool in harness.get_request_tools() if "web_search" in tool]
