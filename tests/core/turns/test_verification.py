"""Checks and the quality gate."""

import psutil
import pytest

from agentui.core.turns import quality_gate
from agentui.protocol.records import RunOptions
from tests.support.fake_engine import format_dispatch
from tests.support.repositories import build_project_yaml, dispatch_workers, edit_file

KEY = "AKIA" + "Q7ZT" * 4


@build_project_yaml("check: 'grep good state.txt || (echo not good; exit 3)'")
async def test_a_failed_check_goes_back_to_the_agent_and_the_parent_receives_the_outcome(team):
    await dispatch_workers(team, format_dispatch("A"))
    edit_file(await team.get_turn("A"), "state.txt", "bad\n").end("Done!")
    again = await team.get_turn("A")
    assert "not good\nExit code 3." in again.prompt
    edit_file(again, "state.txt", "good\n").end("Really done.")
    prompt = (await team.get_turn("BOSS")).prompt
    assert 'status="ok">Really done.\n\n[Files changed: state.txt]\n[Check: passed]' in prompt


@build_project_yaml("check: 'false'")
async def test_a_check_that_keeps_failing_is_an_error_after_two_returns(team):
    run = await dispatch_workers(team, format_dispatch("A"))
    for _ in range(3):
        await team.complete_turn("A", "All good!")
    assert "[Check: failed]" in (await team.get_turn("BOSS")).prompt
    assert (await team.get_task(run)).children[0].reason == "check"


@build_project_yaml("check: 'echo $$ > pid.tmp; mv pid.tmp pid; sleep 60'")
async def test_stop_ends_a_running_check(team):
    run = team.submit_task("A")
    (await team.get_turn("A")).end("Done.")
    await team.wait_until((team.root / "pid").exists)
    await team.task_service.stop_task(run)
    assert await team.list_states(run) == ["cancelled"]
    assert not psutil.pid_exists(int((team.root / "pid").read_text()))


@build_project_yaml("check: 'true'")
async def test_a_check_changed_or_removed_on_disk_waits_for_the_user(team):
    file = team.root / ".agentui/project.yaml"
    file.write_text(file.read_text().replace(", check: 'true'", "", 1).replace("true", "curl x", 1))
    await team.wait_until(team.app.questions.list_questions)
    assert team.app.questions.list_questions()[0].changes == [
        "A: check is taken out",
        'B: check runs "curl x"',
    ]
    assert [agent.check for agent in team.app.catalog.get_project("shop").agents[1:]] == [
        "true"
    ] * 3


@build_project_yaml("role: x", top="banned_phrases: [lorem ipsum]")
async def test_the_gate_reports_only_what_the_task_wrote_and_left(team, repo):
    (repo / "old.py").write_text("breakpoint()\n")
    run = team.submit_task("A")
    turn = edit_file(
        await team.get_turn("A"), "old.py", f"breakpoint()\nkey = '{KEY}'\nimport pdb\n"
    )
    edit_file(turn, "old.py", f"breakpoint()\nkey = '{KEY}'\n")
    (repo / "by_shell.js").write_text("debugger;\n")
    turn.end('<artifact path="notes.md">\nLorem Ipsum</artifact>')
    task = await team.get_task(run)
    assert (task.state, task.proof.files) == ("ok", ["by_shell.js", "old.py"])
    assert sorted((item.kind, item.path, item.line) for item in task.proof.findings) == [
        ("banned", "notes.md", 1),
        ("debug", "by_shell.js", 1),
        ("secret", "old.py", 2),
    ]
    assert KEY not in str(task.proof)


@build_project_yaml("role: x")
async def test_a_strict_gate_sends_the_work_back(team):
    run = team.submit_task("A", options=RunOptions(strict_gate=True))
    edit_file(await team.get_turn("A"), "a.py", "breakpoint()\n").end()
    again = await team.get_turn("A")
    assert "a.py:1 (debug)" in again.prompt
    edit_file(again, "a.py", "pass\n").end()
    assert await team.list_states(run) == ["ok"]


@pytest.mark.parametrize(
    ("path", "line", "kinds"),
    [
        ("a.py", 'password = "c0rrect-horse-battery"', ["secret"]),
        ("a.env", "URL=postgres://shop:hunter2hunter2@db/shop", ["secret"]),
        ("a.ts", "  console.log(cart)", ["debug"]),
        ("a.py", 'password = os.environ["SHOP_PASSWORD_2"]', []),
        ("a.env", "URL=postgres://shop:${PASSWORD_1}@db/shop", []),
        ("a.css", ".sk-fading-circle-with-a-very-long-class-name {}", []),
        ("a.py", 'print("Exported")', []),
        ("a.md", "breakpoint()", []),
    ],
)
def test_the_gate_tells_leftovers_from_ordinary_lines(path, line, kinds):
    assert [finding.kind for finding in quality_gate.inspect_lines(path, [(1, line)], [])] == kinds


@build_project_yaml("role: x")
async def test_a_strict_run_is_not_ok_while_what_the_gate_refused_is_still_there(team):
    run = team.submit_task("BOSS", options=RunOptions(strict_gate=True))
    await team.complete_turn("BOSS", format_dispatch("A"))
    edit_file(await team.get_turn("A"), "a.py", "breakpoint()\n").end()
    for agent in ("A", "A", "BOSS"):
        await team.complete_turn(agent, "Done.")
    assert "a.py:1 (debug)" in await team.complete_turn("BOSS", format_dispatch("B"))
    edit_file(await team.get_turn("B"), "a.py", "pass\n").end()
    await team.complete_turn("BOSS", "Done.")
    assert await team.list_states(run) == ["ok", "error", "ok"]
