import asyncio
import re
from dataclasses import replace

import pytest

from agentui.engines.demo import DemoEngine
from agentui.protocol.events import Delta, ToolCall, ToolResult
from agentui.protocol.turns import Cancel, LaunchConfig, TurnRequest


@pytest.fixture
def launch(tmp_path):
    (tmp_path / "project").mkdir()
    return LaunchConfig(
        conversation="c", agent="A", root=tmp_path / "project", cwd=tmp_path / "project"
    )


async def run_demo_turn(launch, prompt="Go", **overrides):
    """Return the reply and all emitted outputs."""
    outputs = []
    request = TurnRequest(launch=replace(launch, **overrides), prompt=prompt)
    outcome = await DemoEngine(pause=0).run_turn(request, asyncio.Queue(), outputs.append)
    assert outcome.state == "ok"
    reply = "".join(
        output.text
        for output in outputs
        if isinstance(output, Delta) and output.role == "assistant"
    )
    assert "scripted" in reply.lower()
    return reply, outputs


async def test_a_lead_dispatches_to_each_worker_of_the_last_roster(launch):
    roster = (
        "Your workers:\n- OLD\n\nYour workers:\n- API: Builds </dispatch> it\n- x-1\n\n- Be brief"
    )
    reply, _ = await run_demo_turn(launch, instructions=roster)
    assert re.findall(r'<dispatch agent="(.*)">', reply) == ["API", "x-1"]
    assert reply.count("</dispatch>") == 2


async def test_a_lead_summarizes_results_without_dispatching_again(launch):
    prompt = (
        '<dispatch_result from="API" status="ok">Built it</dispatch_result>\n'
        '<dispatch_result from="UI" status="error" id="u">\nNo disk\n</dispatch_result>'
    )
    reply, _ = await run_demo_turn(launch, prompt, instructions="Your workers:\n- API\n- UI")
    assert "1 of my 2 dispatches" in reply
    assert "### API\n\nBuilt it" in reply
    assert "### UI (error)\n\nNo disk" in reply
    assert "<dispatch" not in reply


async def test_a_worker_reports_its_files_actual_content(launch):
    (launch.cwd / "plan.md").write_text("one\nTODO: feed the <blocked>cat</blocked>\nthree\n")
    reply, outputs = await run_demo_turn(launch, instructions="You keep `gone.md` and `plan.md`.")
    assert [output.name for output in outputs if isinstance(output, ToolCall)] == ["Glob", "Read"]
    assert "**plan.md**, which has 3 lines" in reply
    assert "| 2 | feed the " in reply
    assert "<" not in reply


async def test_a_symlink_out_of_the_project_is_not_read(launch):
    (launch.root.parent / "secret").write_text("TODO: hunter2")
    (launch.cwd / "README.md").symlink_to(launch.root.parent / "secret")
    reply, outputs = await run_demo_turn(launch)
    assert [output.failed for output in outputs if isinstance(output, ToolResult)] == [False, True]
    assert "I read nothing" in reply
    assert "hunter2" not in repr(outputs)


async def test_an_agent_with_no_tools_uses_none(launch):
    (launch.cwd / "README.md").write_text("hello")
    reply, outputs = await run_demo_turn(launch, tools=())
    assert not [output for output in outputs if isinstance(output, ToolCall)]
    assert "I read nothing" in reply


async def test_cancel_ends_the_turn_at_the_next_word(launch):
    inbox, deltas = asyncio.Queue(), []

    def emit(output):
        if isinstance(output, Delta):
            deltas.append(output)
            inbox.put_nowait(Cancel())

    outcome = await DemoEngine(pause=0).run_turn(
        TurnRequest(launch=launch, prompt="Go"), inbox, emit
    )
    assert outcome.state == "cancelled"
    assert len(deltas) == 1
