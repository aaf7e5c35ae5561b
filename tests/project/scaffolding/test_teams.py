"""`agentui init`, and the built-in teams and roles."""

import pytest

from agentui.project.scaffolding.built_in_team import load_built_in_team
from agentui.project.scaffolding.roles import load_roles
from agentui.project.scaffolding.stack_detection import detect_stack
from agentui.project.scaffolding.teams import load_teams
from tests.support.project_directory import ProjectDirectory

REACT_PACKAGE_JSON = '{"scripts": {"test": "vitest"}, "dependencies": {"react": "19"}}'


@pytest.mark.parametrize(
    ("files", "languages", "command"),
    [
        ({}, (), None),
        (
            {"package.json": REACT_PACKAGE_JSON, "tsconfig.json": "", "yarn.lock": ""},
            ("TypeScript",),
            "yarn test",
        ),
        ({"package.json": "{broken"}, ("JavaScript",), None),
        ({"pyproject.toml": "[tool.pytest]", "uv.lock": ""}, ("Python",), "uv run pytest"),
        ({"go.mod": "", "Makefile": "test:\n"}, ("Go",), "go test ./..."),
    ],
)
def test_languages_and_the_test_command_are_detected(tmp_path, files, languages, command):
    stack = detect_stack(ProjectDirectory(tmp_path, files).path)
    assert (stack.languages, stack.test) == (languages, command)


@pytest.mark.parametrize("team", load_teams())
def test_each_team_passes_the_built_in_checks(tmp_path, team):
    shop = ProjectDirectory(tmp_path, {"go.mod": ""})
    shop.run("init", "--team", team, "--engine", "claude")
    assert shop.json("test")["passed"] == 6
    assert all(agent.instructions and agent.permission != "full" for agent in shop.project.agents)


def test_every_role_has_a_permission_a_description_and_short_instructions():
    for role in load_roles().values():
        assert role.permission in ("plan", "ask", "edit")
        assert role.description
        assert 0 < len(role.instructions) < 800


def test_init_suggests_a_team_for_the_stack_and_overwrites_nothing(tmp_path, monkeypatch):
    shop = ProjectDirectory(
        tmp_path, {"package.json": REACT_PACKAGE_JSON, "README.md": "Mine", "BOSS/AGENT.md": "Mine"}
    )
    shop.write({"bin/codex": "", ".claude/agents/a.md": ""})
    (shop / "bin/codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(shop / "bin"))
    before = shop.snapshot()
    output = shop.run("init", "--dry-run")
    for part in ("Team: web, on codex", 'check runs "npm test"', "agentui import .claude"):
        assert part in output
    shop.run("init", "--interactive", input="\n\n\nn\n", status=1)
    assert shop.snapshot() == before

    shop.run("init", "--interactive", input="software\ngemini\nmake check\n\n")
    implementer = shop.project.get_agent("IMPLEMENTER")
    assert (implementer.engine, implementer.check) == ("gemini", "make check")
    assert before.items() < shop.snapshot().items()
    assert "is not replaced" in shop.run("init", status=1)


def test_a_built_in_team_uses_the_installed_cli(tmp_path, monkeypatch):
    (tmp_path / "codex").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    requested = load_built_in_team(tmp_path, "software", {}, ["claude", "codex"])
    assert {agent.engine for agent in requested.project.agents} == {"codex"}
