import json

import pytest
from ruamel.yaml import YAML

from tests.support.agentfiles import body, write_agents
from tests.support.anthropic import Reply, Text
from tests.support.project_directory import ProjectDirectory

# What a strict YAML reader must find in each editor's files.
EXPECTED_FRONT_MATTER = {
    "claude": {
        ".claude/agents/boss.md": {"name": "boss", "permissionMode": "plan"},
        ".claude/agents/api.md": {"description": "Builds: the API", "tools": ["Read", "Edit"]},
        ".claude/rules/types.md": {"paths": ["src/*.{ts,tsx}"]},
        ".claude/skills/rule-sql/SKILL.md": {"description": "Use when the task mentions sql"},
        ".claude/commands/git-ship.md": {"description": "Ships"},
        ".mcp.json": None,
    },
    "cursor": {
        ".cursor/agents/boss.md": {"readonly": True},
        ".cursor/agents/code.md": {"readonly": False},
        ".cursor/rules/tabs.mdc": {"alwaysApply": True},
        ".cursor/rules/types.mdc": {"globs": "src/*.ts,src/*.tsx", "alwaysApply": False},
        ".cursor/mcp.json": None,
    },
    "windsurf": {
        ".devin/agents/api/AGENT.md": {"allowed-tools": ["read", "edit"]},
        ".windsurf/rules/tabs.md": {"trigger": "always_on"},
        ".windsurf/rules/sql.md": {"trigger": "model_decision"},
        ".windsurf/workflows/git-ship.md": {"description": "Ships"},
        ".devin/mcp_config.json": None,
    },
    "roo": {
        ".roo/commands/agentui-review.md": {"argument-hint": "[WHAT]"},
        ".roo/skills/pdf/SKILL.md": {"name": "pdf"},
        ".roo/mcp.json": None,
    },
}


@pytest.mark.parametrize("editor", EXPECTED_FRONT_MATTER)
def test_export_writes_the_editor_format_and_is_idempotent(shop, editor):
    before, project = shop.snapshot(), shop.project
    planned = shop.json("export", editor, "--dry-run")["written"]
    assert shop.snapshot() == before
    first_result = shop.json("export", editor)
    assert first_result["written"] == planned
    assert "Only project.yaml can hold `check`, so it is left out for API." in first_result["notes"]
    for path, keys in EXPECTED_FRONT_MATTER[editor].items():
        text = (shop / path).read_text()
        if keys is None:
            assert json.loads(text)["mcpServers"]["agentui"]["args"][0] == "mcp"
        else:
            assert keys.items() <= YAML(typ="safe").load(text.split("---\n")[1]).items()
    after = shop.snapshot()
    assert shop.json("export", editor)["unchanged"] == planned
    assert shop.snapshot() == after
    assert shop.project == project
    assert "`agentui export` made it" in shop.run("import", f".{editor}", status=1)


def test_user_files_are_reported_and_preserved_unless_forced(shop, blog):
    user_files = {".claude/agents/api.md": "Mine", ".mcp.json": '{"mcpServers": {"mine": {}}}'}
    shop.write(user_files)
    (shop / ".claude/rules").symlink_to(blog.path)
    output = shop.run("export", "claude")
    for path, text in user_files.items():
        assert f"Skipped {path}: AgentUI did not write it." in output
        assert (shop / path).read_text() == text

    shop.write({".claude/agents/boss.md": "Edited"})
    assert shop.json("export", "claude")["skipped"][".claude/agents/boss.md"] == (
        "It has been edited."
    )
    assert sorted(shop.json("export", "claude", "--force")["written"]) == sorted(
        [*user_files, ".claude/agents/boss.md"]
    )
    assert json.loads((shop / ".mcp.json").read_text())["mcpServers"].keys() == {"mine", "agentui"}
    assert blog.snapshot() == {}

    shop.write({".claude/agents/code.md": "Edited"}).write("agents: [{id: BOSS}]")
    assert shop.json("export", "claude")["removed"] == [".claude/agents/api.md"]
    assert (shop / ".claude/agents/code.md").read_text() == "Edited"


def test_roo_modes_do_not_exceed_agent_permissions_and_user_modes_are_preserved(shop):
    def read_mode_groups():
        custom_modes = YAML(typ="safe").load(shop / ".roomodes")["customModes"]
        return {mode["slug"]: mode["groups"] for mode in custom_modes}

    shop.write({".roomodes": "# Mine\ncustomModes:\n  - {slug: mine, groups: []}\n"})
    shop.run("export", "roo", "--force")
    assert read_mode_groups() == {
        "mine": [],
        "boss": ["read"],
        "api": ["read"],
        "agentui-code": ["read", "edit", "command", "mcp"],
    }
    shop.write("agents: [{id: BOSS, tools: []}]").run("export", "roo")
    assert read_mode_groups() == {"mine": [], "boss": []}


def summarize_agents(directory):
    keys = ("role", "instructions", "parents", "engine", "models", "permission", "billing")
    return {
        agent.id: [agent.tools and set(agent.tools), *(getattr(agent, key) for key in keys)]
        for agent in directory.project.agents
    }


def test_a_hundred_mixed_files_import_run_a_dispatch_and_survive_a_round_trip(serve, model, blog):
    server = serve(shop={"README.md": ""})
    shop = ProjectDirectory(server.root)
    styles_by_name = write_agents(shop / ".agent/agents", 100)
    report = server.post("/api/imports", root=str(shop.path))["report"]
    assert (len(report["agents"]), report["skipped"], report["warnings"]) == (100, [], [])
    team = shop.project
    for name, style in styles_by_name.items():
        agent = team.get_agent(name)
        assert (agent.role, agent.instructions, agent.tools) == (
            style.role,
            body(name),
            style.tools,
        )
        assert (agent.permission, agent.engine) == (style.permission, style.engine)
        assert (agent.parents, agent.billing, agent.allow) == (("BOSS",), "subscription", ())

    dispatch = '<dispatch agent="agent-009">Look</dispatch>'
    model.push(*(Reply(Text(text)) for text in (dispatch, "Seen", "Done")))
    [child] = server.wait_for_task(server.send_message("BOSS", "Go"), "ok")["children"]
    assert (child["agent"], child["result"]) == ("agent-009", "Seen")
    boss, worker, _ = model.main_requests
    assert all(name in boss.system_text for name in styles_by_name)
    assert body("agent-009") in worker.system_text
    assert {*worker.tools} - {"DeferredToolPlaceholder"} == {"Read"}

    shop.run("export", "claude")
    blog.run("import", shop / ".claude")
    assert summarize_agents(blog) == summarize_agents(shop)
