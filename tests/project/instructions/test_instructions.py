"""Workflows, rules, skills and the worker list, as an engine receives them."""

import pytest

from agentui.core.chat import slash_commands
from agentui.project.instructions.rules import read_rule
from agentui.project.instructions.workflows import expand_workflow, load_workflows
from tests.support.fake_engine import AppHarness, format_dispatch
from tests.support.project_directory import ProjectDirectory


@pytest.mark.parametrize(
    ("template", "message", "prompt"),
    [
        ("Fix $ARGUMENTS.", "/do a  $1\nb", "Fix a  $1\nb."),
        ("From $1 to $2", '/DO "my file" b', "From my file to b"),
        ("From $0 to $ARGUMENTS[1]", "/workflow:do a b", "From a to b"),
        ("Fix {{args}}", r"/do \1 {{ 7 * 7 }}", r"Fix \1 {{ 7 * 7 }}"),
        ("Spend $5.00 on $1", "/do a b", "Spend $5.00 on a\n\na b"),
        ("Tidy up", "/do src", "Tidy up\n\nsrc"),
        ("Tidy up", "/do/it", None),
        ("Tidy up", "please /do", None),
    ],
)
def test_a_workflow_substitutes_arguments_and_appends_unused_ones(
    tmp_path, template, message, prompt
):
    shop = ProjectDirectory(tmp_path, "agents: [{id: A}]").write(
        {".agentui/workflows/do.md": template}
    )
    assert expand_workflow(shop.project, message) == prompt


def test_project_workflows_extend_and_override_built_in_ones(tmp_path):
    shop = ProjectDirectory(tmp_path, "agents: [{id: A}]")
    built_in_names = {"create", "debug", "review", "test", "enhance", "deploy", "brainstorm"}
    assert load_workflows(shop.project).keys() == built_in_names
    assert all("XYZ\n" in expand_workflow(shop.project, f"/{name} XYZ") for name in built_in_names)
    files = {"review.md": "Mine", "help.md": "Help", "git/Commit.md": "Commit", "empty.md": ""}
    files |= {"changelog.md": "Update it", "Readme.md": "About these"}
    shop.write({f".agentui/workflows/{name}": text for name, text in files.items()})
    assert expand_workflow(shop.project, "/review") == "Mine"
    names = {
        command.name for command in slash_commands.list_commands(shop.project) if command.workflow
    }
    assert names == built_in_names | {"workflow:help", "git:commit", "changelog"}
    assert "empty.md: The workflow has no text." in shop.project.warnings[0]


@pytest.mark.parametrize(
    "globs",
    [
        "globs: *.{ts,tsx}, app/[id]/*",
        'globs: "*.{ts,tsx},app/[id]/*"',
        'globs: "*.{ts,tsx}", "app/[id]/*"',
        "paths: ['*.{ts,tsx}', 'app/[id]/*']",
        'paths:\n  - "*.{ts,tsx}"\n  - app/[id]/*',
    ],
)
def test_rule_globs_accept_each_list_syntax(tmp_path, globs):
    rule = read_rule(ProjectDirectory(tmp_path, {"a.md": f"---\n{globs}\n---\nText"}) / "a.md")
    assert (rule.always, rule.globs) == (False, ("*.{ts,tsx}", "app/[id]/*"))


async def test_workflows_rules_and_skills_reach_any_engine(tmp_path):
    yaml = "agents: [{id: BOSS}, {id: DB, model: codex, parents: BOSS, skills: [pdf, lost]}]"
    harness = AppHarness(tmp_path, yaml)
    files = {
        "workflows/ship.md": "Ship version $1.",
        "rules/tabs.md": "Use tabs.",
        "rules/sql.md": "---\ntrigger: keyword\nkeywords: [SQL, slow query]\n---\nBind values.",
        "rules/git.md": "---\ntrigger: model_decision\n---\n# Commits\nSign them.",
        "rules/rare.md": "---\ntrigger: manual\n---\nShout.",
        "skills/pdf/SKILL.md": "---\nname: pdf\n---\nRead each page.",
    }
    ProjectDirectory(harness.root / ".agentui", files)
    async with harness:
        assert "DB goes without skills that are not found: lost." in (
            harness.app.catalog.get_project("shop").warnings
        )
        harness.submit_task("BOSS", "/ship mysql-2")
        boss = await harness.get_turn("BOSS")
        assert boss.prompt.strip() == "Ship version mysql-2."
        assert "Use tabs." in boss.launch.instructions
        assert "rules/git.md: Commits" in boss.launch.instructions
        for absent in ("Bind values.", "Sign them.", "Shout.", "Read each page."):
            assert absent not in boss.launch.instructions
        boss.end(format_dispatch("DB", "Mend the Slow\nquery, as in @rare"))
        worker = await harness.get_turn("DB")
        assert worker.engine == "codex"
        assert "Read each page." in worker.launch.instructions
        assert "Bind values." in worker.prompt
        assert "Shout." in worker.prompt


async def test_a_large_worker_list_is_abbreviated_and_the_prompt_lists_matching_roles(tmp_path):
    role = "Looks after one of the many services, " * 5
    workers = [f"- {{id: w{number}, parents: BOSS, role: '{role}'}}" for number in range(120)]
    specialist = "- {id: zed, parents: BOSS, role: Tunes Kubernetes clusters}"
    async with AppHarness(
        tmp_path, "\n".join(["agents:", "- id: BOSS", *workers, specialist])
    ) as harness:
        harness.submit_task("BOSS", "Why is the kubernetes cluster slow?")
        turn = await harness.get_turn("BOSS")
        assert "w0 w1 " in turn.launch.instructions
        assert len(turn.launch.instructions) < 2500
        assert "Workers that may fit:\n- zed: Tunes Kubernetes clusters" in turn.prompt
