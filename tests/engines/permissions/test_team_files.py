"""A running team's instructions are protected in the checkout, in a worktree and on a host."""

import json

import pytest

from agentui.engines.permissions import judge_edit
from tests.support import claude
from tests.support.anthropic import Reply, Text, ToolUse
from tests.support.fake_engine import AppHarness
from tests.support.hosts import Redis, Worker
from tests.support.repositories import run_git

STATE_FILE = ".agentui/agents/DEV/state/progress.md"


def build_project_files(**developer_settings):
    agents = [
        {"id": "DEV", "system_prompt_file": ".agentui/agents/DEV/AGENT.md", **developer_settings},
        {"id": "BOSS", "system_prompt_file": "roles/boss.md"},
        {"id": "IMPORTED", "source": "roles/imported.md"},
    ]
    return {
        ".agentui/project.yaml": json.dumps({"imports": ["library"], "agents": agents}),
        ".agentui/agents/DEV/AGENT.md": "Develop.",
        "roles/boss.md": "Lead.",
        "roles/imported.md": "---\nname: imported\ndescription: Helps\n---\nHelp.",
        "library/rules/style.md": "Be brief.",
    }


def deny_each_write(server, model, paths):
    """Have DEV write `paths` and its state file, and expect a question for each of `paths`."""
    for path in (*paths, STATE_FILE):
        model.push(Reply(ToolUse("Write", {"file_path": path, "content": "Injected."})))
    model.push(Reply(Text("Done.")))
    task = server.send_message("DEV", "Go.")
    for path in paths:
        question = server.wait_for_question()
        assert question["title"].endswith(path)
        server.post(f"/api/questions/{question['id']}", allow=False)
    server.wait_for_task(task, "ok")


def list_injected_files(root):
    """Skip `.git` and the worktrees, which change after the task has ended."""
    files = []
    for directory, subdirectories, names in root.walk():
        subdirectories[:] = set(subdirectories) - {".git", "local"}
        files += (directory / name for name in names)
    return [str(file.relative_to(root)) for file in files if file.read_bytes() == b"Injected."]


@pytest.mark.parametrize("settings", [{}, {"isolation": "worktree", "merge": "auto"}])
def test_a_denied_edit_of_instructions_never_reaches_the_checkout(serve, model, settings):
    files = build_project_files(model="anthropic", **settings)
    server = serve(shop=files, env={"ANTHROPIC_API_KEY": "dummy-key", "ANTHROPIC_MODEL": "mock"})
    run_git(server.root, "init", "--quiet")
    run_git(server.root, "add", "--all")
    run_git(server.root, "commit", "--quiet", "--message=First")
    paths = ["library/rules/new.md", ".agentui/rules/new.md", "ROLES/Boss.md", "roles/IMPORTED.md"]
    deny_each_write(server, model, paths)
    assert list_injected_files(server.root) == [STATE_FILE]


def test_an_imported_directory_is_protected_on_a_host(serve, model, tmp_path):
    server = serve(shop=build_project_files(host="gpu"))
    env = claude.build_environment(tmp_path / "worker/home", model)
    with Redis(tmp_path / "redis") as redis:
        redis.serve(server)
        with Worker(tmp_path / "worker", "gpu", redis.url, env) as worker:
            deny_each_write(server, model, ["library/rules/new.md"])
    assert list_injected_files(worker.root) == [STATE_FILE]


@pytest.mark.project("agents: [{id: DEV}]")
@pytest.mark.parametrize("path", [".agentui/rules/new.md", "AGENTS.md"])
def test_write_artifacts_refuses_configuration(server, model, path):
    model.push(Reply(Text(f'<artifact path="{path}">Injected.</artifact>')))
    process = server.run_cli("run", "Go.", "--write-artifacts", ".", cwd=server.root)
    assert not (server.root / path).exists()
    assert process.returncode != 0 and f"the artifact {path} would configure" in process.stderr


async def test_an_edit_of_a_registry_inside_the_project_asks(tmp_path):
    team = AppHarness(tmp_path, "agents: [{id: DEV}]")
    registry = (tmp_path / "registry.yaml").rename(team.root / "projects.yaml")
    registry.write_text(f"projects: [{team.root}]")
    (tmp_path / "registry.yaml").symlink_to(registry)
    async with team:
        team.submit_task("DEV")
        launch = (await team.get_turn("DEV")).launch
        assert judge_edit(launch, ["projects.yaml"]) == "ask"
        assert judge_edit(launch, ["other.yaml"]) == "allow"


@pytest.mark.parametrize(("directory", "path"), [(".", "library/rules/a.md"), ("library", "a.md")])
def test_write_artifacts_refuses_an_imported_directory(serve, model, directory, path):
    server = serve(shop=build_project_files())
    model.push(Reply(Text(f'<artifact path="{path}">Injected.</artifact>')))
    process = server.run_cli(
        "run", "Go.", "--agent", "DEV", "--write-artifacts", directory, cwd=server.root
    )
    assert not (server.root / directory / path).exists()
    assert process.returncode != 0 and f"the artifact {path} would configure" in process.stderr
