"""The real claude CLI as the MCP client: first a user's, and then an agent's."""

import json
import subprocess
from pathlib import Path

import pytest

from agentui.system import process_ancestry
from tests.support.anthropic import Reply, Text, ToolUse

TEAM = """
max_workers: 1
agents:
  - {id: BOSS, permission: full}
  - {id: API, parents: BOSS, model: demo}
  - {id: ROOT, model: demo, permission: full}
"""


def configure_mcp_servers(server, **variables):
    """As `claude mcp add --scope user` would. Each has no variable but the state directory's."""
    servers = {
        name: {
            "command": "/usr/bin/env",
            "args": ["-i", f"AGENTUI_HOME={home}", server.command, "mcp"],
        }
        for name, home in variables.items()
    }
    (Path(server.env["HOME"]) / ".claude.json").write_text(json.dumps({"mcpServers": servers}))


def build_tool_call(tool, server="team", **arguments):
    return Reply(ToolUse(f"mcp__{server}__{tool}", arguments))


@pytest.mark.project(TEAM)
def test_a_users_claude_runs_any_agent(server, model):
    configure_mcp_servers(server, team=server.home)
    model.push(build_tool_call("run_agent", agent_name="ROOT", input="Look"), Reply(Text("Seen")))
    result = subprocess.run(
        ["claude", "-p", "Ask ROOT", "--allowedTools", "mcp__team"],
        env=server.env,
        cwd=server.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.stdout.strip() == "Seen", result.stderr
    [run] = server.get("/api/projects/shop/runs")
    assert (run["agent"], run["state"]) == ("ROOT", "ok")
    assert run["id"] in json.dumps(model.main_requests[-1].body)


@pytest.mark.project(TEAM)
def test_an_agent_can_only_dispatch_whatever_its_environment(server, model, tmp_path):
    configure_mcp_servers(server, team=server.home, other=tmp_path / "other")
    other_task = server.wait_for_task(server.send_message("ROOT", "Look"), "ok")
    env_prefix = f"env -i AGENTUI_HOME={server.home} {process_ancestry.MARKER_VARIABLE}=0"
    command = f"{env_prefix} {server.command} run --agent ROOT Go"
    steps = [
        (
            build_tool_call("run_agent", agent_name="BOSS", input="Again"),
            "BOSS is not a worker of BOSS",
        ),
        (
            build_tool_call("run_agent", agent_name="ROOT", input="Do it"),
            "ROOT is not a worker of BOSS",
        ),
        (
            build_tool_call("stop_task", task_id=other_task["id"]),
            "only the tasks that it dispatched",
        ),
        (
            build_tool_call("run_agent", "other", agent_name="ROOT", input="Do it"),
            "no server is running",
        ),
        (Reply(ToolUse("Bash", {"command": command})), "only the owner may do that"),
        (build_tool_call("run_agent", agent_name="API", input="Look"), "End your turn"),
    ]
    model.push(*(reply for reply, _ in steps), Reply(Text("Waiting")), Reply(Text("Done")))
    task = server.wait_for_task(server.send_message("BOSS", "Go"), "ok")

    events = server.get(f"/api/conversations/{task['conversation']}")["events"]
    outputs = [event["output"] for event in events if event["type"] == "tool_result"]
    for (_, expected), output in zip(steps, outputs, strict=True):
        assert expected in output
    assert [child["state"] for child in task["children"]] == ["rejected", "rejected", "ok"]
    assert model.main_requests[-1].text.count('<dispatch_result from="API"') == 1
    assert len(server.get("/api/projects/shop/runs")) == 2
    assert not (tmp_path / "other/agentui.db").exists()


def test_an_agents_orphaned_process_is_identified_by_its_marker():
    # Its parent exits at once, so this process, which stands for the server, is no ancestor.
    orphan = ["/bin/sh", "-c", "exec 3<&0; /bin/sh -c 'echo $$; read line' <&3 &"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        orphan, env={process_ancestry.MARKER_VARIABLE: "abc"}, text=True, **pipes
    ) as parent:
        pid = parent.stdout.readline().strip()
        parent.wait()
        for header in (pid, f"{pid} def", "999999999 abc", "x abc"):
            assert process_ancestry.find_origin_marker(header) == "abc"
    assert process_ancestry.find_origin_marker(process_ancestry.build_ancestry_header()) is None
