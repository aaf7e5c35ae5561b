import pytest

from tests.support.agentfiles import STYLES
from tests.support.project_directory import ProjectDirectory


def render_agent(name, extra_keys=""):
    return f"---\nname: {name}\ndescription: Does {name}\n{extra_keys}\n---\nYou are {name}."


@pytest.fixture
def shop(tmp_path):
    return ProjectDirectory(tmp_path / "shop")


def test_all_tool_directories_import_into_one_team_and_skipped_files_are_listed(shop, tmp_path):
    shop.write(
        {
            ".claude/agents/api.md": render_agent("api", "tools: Read\nskills: pdf"),
            ".claude/agents/README.md": render_agent("readme"),
            ".claude/agents/notes.txt": "",
            ".claude/agents/old/vague.md": render_agent("vague", "tools: not Bash"),
            ".claude/settings.json": "{}",
            ".agent/agents/api.md": render_agent("api", "tools: Read\nskills: pdf"),
            ".agent/agents/other.md": render_agent("API", "provider: google"),
            ".agent/workflows/ship.md": "Ship $1",
            ".agent/rules/tabs.md": "Use tabs.",
            ".windsurf/agents/boss.md": render_agent("boss"),
            ".windsurf/rules/tabs.md": "---\ntrigger: always_on\n---\nUse tabs.",
            ".windsurf/rules/odd.md": "---\ntrigger: tuesdays\n---\nRest.",
            ".aiyo/skills/pdf/SKILL.md": "Read PDFs.",
            ".aiyo/skills/loose/notes.md": "",
            ".aiyo/skills/empty/SKILL.md": "",
        }
    )
    (tmp_path / "private.md").write_text(render_agent("private"))
    (shop / ".claude/agents/link.md").symlink_to(tmp_path / "private.md")
    (shop / ".claude/agents/wide.md").write_text(render_agent("wide"), "utf-16")
    before = shop.snapshot()
    output = shop.run("import", ".", "--dry-run")
    assert ".claude/agents/README.md: A README describes the directory." in output
    assert shop.snapshot() == before

    report = shop.json("import", ".")
    reasons = {item["file"]: item["reason"] for item in report["skipped"]}
    expected = {
        ".claude/agents/README.md": "README",
        ".claude/agents/notes.txt": "not a Markdown",
        ".claude/agents/link.md": "points outside",
        ".claude/agents/wide.md": "UTF-8",
        ".claude/agents/old/vague.md": "Line 4: `tools` is unclear",
        ".claude/settings.json": "Only agents",
        ".agent/agents/api.md": "a copy of .claude/agents/api.md",
        ".windsurf/rules/tabs.md": "same text",
        ".windsurf/rules/odd.md": "tuesdays",
        ".aiyo/skills/loose/notes.md": "SKILL.md",
        ".aiyo/skills/empty/SKILL.md": "no text",
    }
    assert reasons.keys() == expected.keys()
    assert all(part in reasons[file] for file, part in expected.items()), reasons
    imported = [
        item for kind in ("agents", "skills", "workflows", "rules") for item in report[kind]
    ]
    assert {item["file"] for item in imported} | reasons.keys() == before.keys()
    assert shop.snapshot().items() - before.items() == {
        (".agentui/project.yaml", shop.snapshot()[".agentui/project.yaml"])
    }
    project = shop.project
    assert [(agent.id, agent.parents, agent.billing) for agent in project.agents] == [
        ("BOSS-2", (), "subscription"),
        *((name, ("BOSS-2",), "subscription") for name in ("api", "API-2", "boss")),
    ]
    assert project.get_agent("API-2").engine == "gemini"
    assert [skill.body for skill in project.get_agent("api").skill_texts] == ["Read PDFs."]
    assert [rule.text for rule in project.rules] == ["Use tabs."]


def test_the_files_remain_the_source_and_a_second_import_adds_only_what_is_new(shop):
    original_config = "# Mine\nagents:\n  - id: LEAD  # the lead\n    model: codex\n"
    shop.write(original_config).write(
        {"team/a.md": render_agent("a", "tools: Read"), "team/b.md": render_agent("lead")}
    )
    assert "The team has an agent LEAD already" in shop.run("import", "team")
    shop.write(
        {
            "team/a.md": render_agent("a", "tools: Grep") + " Changed.",
            "team/c.md": render_agent("c"),
        }
    )
    assert [item["id"] for item in shop.json("import", "team")["agents"]] == ["c"]
    assert "Nothing was written" in shop.run("import", "team")
    assert (shop / ".agentui/project.yaml").read_text().startswith(original_config)
    agent = shop.project.get_agent("a")
    assert (agent.tools, agent.instructions) == (("Grep",), "You are a. Changed.")
    assert (agent.engine, agent.parents) == ("codex", ("LEAD",))


def test_the_engine_option_applies_to_every_agent(shop):
    shop.write({"a.md": STYLES["dotted names"].text("a")})
    assert "There is no engine" in shop.run("import", "a.md", "--engine", "sonnet", status=1)
    shop.write({"b.md": STYLES["an empty list"].text("b")})
    assert "will not start" in shop.run("import", "b.md", "--engine", "codex", "--dry-run")
    assert "will not start" not in shop.run("import", "a.md", "--engine", "Gemini")
    assert [agent.engine for agent in shop.project.agents] == ["gemini", "gemini"]


def test_importing_only_skills_adds_workers_and_only_rules_adds_none(shop):
    shop.write(
        {".aiyo/skills/pdf/SKILL.md": render_agent("pdf"), ".claude/rules/a.md": "Be brief."}
    )
    shop.write(
        {".claude/agents/a.md": render_agent("a"), ".claude/skills/b/SKILL.md": render_agent("b")}
    )
    assert shop.json("import", ".claude/rules")["agents"] == []
    assert [item["id"] for item in shop.json("import", ".aiyo/skills")["agents"]] == ["pdf"]


def test_with_nothing_to_import_nothing_is_written(shop):
    shop.write({"docs/a.md": "Words"})
    assert "a.md: It has no front matter" in shop.run("import", "docs", status=1)
    assert "no file or directory" in shop.run("import", "typo", status=1)
    assert not (shop / ".agentui").exists()
