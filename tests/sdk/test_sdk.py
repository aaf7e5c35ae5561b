import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import agentui
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.fake_engine import format_dispatch

EXAMPLES = Path(__file__).parents[2] / "examples"
TEAM = "agents: [{id: API, parents: BOSS, model: demo}, {id: BOSS}]"


def build_shell_call(command):
    return Reply(ToolUse("Bash", {"command": command}))


@pytest.mark.project(TEAM)
def test_every_example_runs(server, model):
    for name in ("build", "src"):
        (server.root / name).mkdir()
    dispatch_replies = [Reply(Text(format_dispatch("API"))), Reply(Text("All done."))]
    cases = {
        "run_task.py": (dispatch_replies, ["All done."]),
        "follow_events.py": (dispatch_replies, ["API uses Glob: *", "BOSS is ok", "All done."]),
        "answer_questions.py": (
            [
                build_shell_call("rm -rf build"),
                build_shell_call("rm -rf src"),
                Reply(Text("Clean.")),
            ],
            ["Denied: ", "rm -rf src", "Clean."],
        ),
    }
    assert cases.keys() == {file.name for file in EXAMPLES.glob("*.py")}
    for name, (replies, expected) in cases.items():
        model.push(*replies)
        result = subprocess.run(
            [sys.executable, EXAMPLES / name, "Go"],
            env=server.env,
            cwd=server.root / "src",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        assert all(text in result.stdout for text in expected), result.stdout
    assert [(server.root / name).exists() for name in ("build", "src")] == [False, True]


@pytest.mark.project(TEAM)
async def test_a_run_is_followed_stopped_and_resumed_across_a_restart(server, model, monkeypatch):
    monkeypatch.setenv("AGENTUI_HOME", str(server.home))
    (untrusted := server.directory / "clone/.agentui").mkdir(parents=True)
    (untrusted / "project.yaml").write_text("agents: [{id: A, permission: full}]")
    with pytest.raises(agentui.Refusal, match="agentui trust"):
        async with agentui.open_project(untrusted.parent):
            pass
    async with agentui.open_project(str(server.root)) as project:
        assert [agent.id for agent in await project.agents()] == ["API", "BOSS"]
        for invalid_options, expected in [
            ({"agent": "NOBODY"}, "Its agents are: API, BOSS"),
            ({"agent": "BOSS/stop?"}, "not an id"),
            ({"permision": "full"}, "options.permision"),
            ({"idempotency_key": "é"}, "ASCII"),
        ]:
            with pytest.raises(agentui.Refusal, match=expected):
                await project.start("Go", **invalid_options)

        text = "a\u2028b\r\n" + "long " * 300_000  # past the limit that httpx2 has for an event
        model.push(build_shell_call("rm -rf src"), Reply(Text(text, chunk=len(text))))
        task = await project.run("Go", idempotency_key="one")
        assert (task.agent, task.result, len(task.denied)) == ("BOSS", text, 1)
        repeated = await project.start("Go", idempotency_key="one")
        messages = [event.text async for event in repeated.events() if event.type == "message"]
        assert (repeated.id, messages) == (task.id, ["Go", text])

        model.push(Reply(Text("Half"), hold := Hold()))
        running = asyncio.create_task(project.run("Wait"))
        assert await asyncio.to_thread(hold.reached.wait, 60)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        run = await project.find(server.get("/api/projects/shop/runs")[0]["id"])
        assert run.task.state == "cancelled"

        model.push(Reply(Text("More"), Hold()))
        await run.resume()
        states = []
        async for event in run.events():
            if event.type == "task":
                states.append(event.state)
            elif event.type == "delta" and event.text == "More":
                server.restart()
        assert [state for state in states if state != "queued"] == [
            *("running", "cancelled", "running", "interrupted")
        ]
        assert (await run.wait()).state == "interrupted"
