"""An agent's edit of the team's configuration or instructions asks."""

from dataclasses import replace

import pytest

from agentui.engines.permissions import judge_edit
from tests.support.project_directory import ProjectDirectory


@pytest.mark.parametrize(
    "path",
    [
        *(".agentui/project.yaml", ".AgentUI/Project.yaml", ".agentui/rules/new.md", ".agentui"),
        *(".agentui/workflows/a.md", ".agentui/skills/a/SKILL.md", ".agents/skills/a/SKILL.md"),
        *("AGENTS.md", "src/claude.md", "GEMINI.md", "src/../CLAUDE.local.md", ".env"),
    ],
)
def test_an_edit_of_configuration_follows_the_permission(launch, path):
    verdicts = {
        permission: judge_edit(replace(launch, permission=permission), [path])
        for permission in ("plan", "edit", "full")
    }
    assert verdicts == {"plan": "deny", "edit": "ask", "full": "allow"}


@pytest.mark.parametrize(
    ("link", "target", "edited"),
    [
        ("notes.yaml", ".agentui/project.yaml", "notes.yaml"),
        ("AGENTS.md", "docs/guide.md", "docs/guide.md"),
        (".agentui", "team", "team/project.yaml"),
        (".agentui/rules/style.md", "docs/style.md", "docs/style.md"),
        (".claude/skills/deploy", "skills/deploy", "skills/deploy/SKILL.md"),
    ],
)
def test_a_symlink_in_either_direction_does_not_hide_configuration(launch, link, target, edited):
    ProjectDirectory(launch.root, {"docs/other.md": ""})
    (launch.root / link).parent.mkdir(parents=True, exist_ok=True)
    (launch.root / link).symlink_to(launch.root / target)
    assert judge_edit(launch, [edited]) == "ask"
    assert judge_edit(launch, ["docs/other.md"]) == "allow"


@pytest.mark.parametrize(
    "paths", [["BOSS/AGENT.md"], ["boss/agent.md"], ["draft.md", "BOSS/AGENT.md"], ["BOSS", "OLD"]]
)
def test_an_edit_or_rename_of_a_protected_path_asks(launch, paths):
    launch = replace(launch, protected_paths=("BOSS/AGENT.md",))
    assert judge_edit(launch, paths) == "ask"
    assert judge_edit(launch, ["BOSS/state/progress.md"]) == "allow"
