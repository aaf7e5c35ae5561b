"""No interface lets agents work in the home directory, above it, or around the state directory."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentui.protocol.errors import Invalid
from agentui.sdk.project import open_project
from tests.support.fake_engine import AppHarness
from tests.support.repositories import run_git
from tests.support.waiting import wait_until

TEAM = "agents: [{id: BOSS, model: demo}]"
IS_HOME = "is your home directory"


@pytest.fixture
def home(server):
    directory = Path(server.env["HOME"])
    directory.mkdir(exist_ok=True)
    return directory


def write_project(root, text=TEAM):
    (root / ".agentui").mkdir(parents=True, exist_ok=True)
    (root / ".agentui/project.yaml").write_text(text)


def assert_refused(result, cause):
    assert (result.returncode != 0, cause in result.stdout + result.stderr) == (True, True), result


@pytest.mark.parametrize(
    "arguments",
    [["run", "hi"], ["agents"], ["init"], ["import", "helper.md"], ["trust", "--yes"]],
    ids=lambda arguments: arguments[0],
)
def test_a_command_in_the_home_directory_is_refused(server, model, home, arguments):
    (home / "helper.md").write_text("---\nname: helper\ndescription: Helps\n---\nHelp.\n")
    assert_refused(server.run_cli(*arguments, cwd=home), IS_HOME)
    assert (model.requests, (home / ".agentui").exists()) == ([], False)


@pytest.mark.parametrize("command", ["agents", "check", "test"])
def test_a_project_file_in_the_home_directory_is_named_from_a_subdirectory(server, home, command):
    write_project(home)
    (home / "notes").mkdir()
    result = server.run_cli(command, cwd=home / "notes")
    assert_refused(result, f"{home}/.agentui/project.yaml: move or delete that file")


def test_http_refuses_to_open_or_add_an_unsafe_directory(server, home):
    (server.directory / "link").symlink_to(home)
    causes = {
        home: IS_HOME,
        server.directory / "link": IS_HOME,
        server.directory: "contains your home directory",
        server.home: "is the state directory",
    }
    for root, cause in causes.items():
        for path in ("/api/projects/open", "/api/projects"):
            response = server.api.post(path, json={"root": str(root)})
            assert (response.status_code, cause in response.text) == (422, True), response.text


def test_the_file_system_root_is_refused(server):
    assert_refused(server.run_cli("check", "-p", "/"), "contains your home directory")


def test_a_directory_that_holds_the_state_directory_is_refused(server):
    write_project(root := server.directory / "service")
    environment = server.env | {"AGENTUI_HOME": str(root / "var/state")}
    assert_refused(
        server.run_cli("check", cwd=root, env=environment), "contains the state directory"
    )


def test_a_registered_home_directory_rejects_tasks(server, home):
    write_project(home)
    server.registry.write_text(json.dumps({"projects": [str(home)]}))
    [project] = wait_until(
        lambda: [entry for entry in server.get("/api/projects") if entry["root"] == str(home)]
    )
    response = server.api.post(
        f"{server.get_agent_path('BOSS', project['slug'])}/chat", json={"message": "hi"}
    )
    assert (IS_HOME in (project["error"] or ""), response.status_code) == (True, 422)


def test_a_cwd_in_the_home_directory_is_an_error(server, home):
    write_project(root := home / "shop", "agents:\n  - id: BOSS\n    cwd: ..\n")
    assert_refused(
        server.run_cli("check", cwd=root), f"line 3: `cwd` cannot be {home}: it {IS_HOME}"
    )


def test_the_python_api_refuses_the_home_directory(server, home, monkeypatch):
    monkeypatch.setenv("AGENTUI_HOME", str(server.home))

    async def open_home():
        async with open_project(home):
            pass

    with ThreadPoolExecutor() as pool, pytest.raises(Invalid, match=IS_HOME):
        pool.submit(asyncio.run, open_home()).result()


def test_a_worker_refuses_to_serve_the_home_directory(server, home):
    # The URL is invalid, so a worker that accepts the directory connects to nothing.
    result = server.run_cli(
        "worker", "--name", "box", "--redis", "none", "-p", "shop=~", timeout=30
    )
    assert_refused(result, IS_HOME)


async def test_a_repository_in_the_home_directory_is_not_copied_to_a_worktree(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    run_git(tmp_path, "init", "-q")
    run_git(tmp_path, "commit", "--allow-empty", "-qm", "Start")
    async with AppHarness(tmp_path, "agents: [{id: BOSS, isolation: worktree}]") as team:
        task_id = team.submit_task("BOSS")
        await team.wait_until(lambda: team.turns or task_id not in team.app.active_tasks.tasks)
        assert (team.turns, run_git(tmp_path, "for-each-ref").count("\n")) == ([], 1)
        assert IS_HOME in (await team.get_task(task_id)).error


async def test_a_previously_approved_cwd_is_revoked_when_it_becomes_unsafe(tmp_path, monkeypatch):
    for name in ("home", "other"):
        (tmp_path / name).mkdir()
    async with AppHarness(tmp_path, "agents: [{id: BOSS, cwd: ../home}]") as team:
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        write_project(team.root, "agents: [{id: BOSS, cwd: ../other}]")
        await team.restart()
        assert team.app.catalog.get_project("shop").get_agent("BOSS").cwd == team.root
