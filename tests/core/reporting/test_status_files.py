import shutil
import subprocess

import pytest

from agentui.core.reporting import status_files
from agentui.core.tasks.coordinator import TaskRequest
from tests.support.fake_engine import format_dispatch

FILES_BEFORE_A_RUN = [".gitignore", "local", "project-id", "project.yaml"]


@pytest.fixture(autouse=True)
def _short_write_interval(monkeypatch):
    monkeypatch.setattr(status_files, "INTERVAL", 0.01)


async def test_the_status_and_a_runs_log_follow_the_work_and_git_ignores_them(team):
    subprocess.run(["git", "init", "-q"], cwd=team.root, check=True)
    status, run = team.root / ".agentui/status.md", team.submit_task("BOSS", "a | <b>")
    await team.complete_turn("BOSS", "All \x1b[2Jdone")
    await team.wait_until(lambda: status.exists() and r"| ok | [a \| \<b\>]" in status.read_text())
    log = team.root / f".agentui/local/runs/{run}.log"
    await team.wait_until(lambda: "BOSS says:\n    All [2Jdone" in log.read_text())
    seen = subprocess.check_output(["git", "status", "-suall"], cwd=team.root, text=True)
    assert seen == "?? .agentui/project.yaml\n"
    for _ in range(2):  # the second time, nothing happens while it is up
        await team.__aexit__()
        assert "The server stopped" in status.read_text()
        await team.__aenter__()
        await team.wait_until(lambda: "As of" in status.read_text())


async def test_a_project_that_has_had_no_run_gets_only_its_id(team):
    await team.restart()
    assert sorted(file.name for file in team.root.glob(".agentui/**/*")) == FILES_BEFORE_A_RUN


@pytest.mark.parametrize("gone", ["", ".agentui"])
async def test_a_deleted_directory_is_not_made_again(team, gone):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    await team.wait_until((team.root / ".agentui/status.md").exists)
    (team.root / gone).rename(team.directory / "bin")
    # A result this long is put in a file.
    await team.complete_turn("API", "Done" if gone else "word " * 6000)
    await team.complete_turn("BOSS", "Done")
    assert (await team.get_task(run)).state == "ok"
    await team.__aexit__()
    assert not (team.root / gone).exists()


async def test_the_demo_and_a_directory_with_no_project_file_get_none(team):
    catalog = team.app.catalog
    team.submit_task("BOSS")
    shutil.move(team.root / ".agentui/project.yaml", team.directory)
    await team.complete_turn("BOSS", "Done")
    catalog.registry_file.write_text("projects: []")
    await team.wait_until(lambda: catalog.find_last_valid("demo"))
    demo = catalog.get_project("demo")
    await team.task_service.stop_task(
        team.coordinator.submit_task(TaskRequest(demo, demo.get_agent("DOCS"), "Go")).id
    )
    await team.__aexit__()
    assert (
        sorted(file.name for file in team.directory.glob("**/.agentui/**/*")) == FILES_BEFORE_A_RUN
    )


async def test_a_status_written_by_the_user_stays_and_is_warned_of_once(team, caplog):
    (status := team.root / ".agentui/status.md").write_text("Mine")
    for _ in range(2):
        run = team.submit_task("BOSS")
        await team.complete_turn("BOSS", "Done")
        await team.wait_until((team.root / f".agentui/local/runs/{run}.log").exists)
    await team.__aexit__()
    assert status.read_text() == "Mine"
    assert caplog.text.count("is not AgentUI's") == 1
