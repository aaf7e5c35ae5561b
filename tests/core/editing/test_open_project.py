import pytest

from agentui.core.editing import agents, open_project, projects
from agentui.core.tasks.coordinator import TaskRequest
from agentui.protocol.errors import Conflict, Invalid
from tests.support.fake_engine import AppHarness

ONE = "agents: [{id: BOSS}]"


async def visit(team, name, yaml=None, *, built_in="software", approve=None):
    root = team.directory / name
    root.mkdir(parents=True, exist_ok=True)
    if yaml:
        (root / ".agentui").mkdir(exist_ok=True)
        (root / ".agentui/project.yaml").write_text(yaml)
    return await team.app.project_opener.open_directory(str(root), built_in, approve)


def list_slugs(team):
    return [entry.slug for entry in team.app.catalog.list_entries() if not entry.error]


async def test_a_built_in_team_keeps_what_is_always_allowed_outside_the_directory(tmp_path):
    async with AppHarness(tmp_path, ONE) as team:
        flat = (await visit(team, "app")).entry
        await visit(team, "app", built_in="software-leads")
        assert not any(agent.allow or agent.check for agent in flat.project.agents)
        await team.app.catalog.add_allow_pattern(flat.slug, "TESTER", "pytest *")
        await team.app.store.commit()
        await team.restart()
        assert sorted(list_slugs(team)) == ["app-software", "app-software-leads", "shop"]
        project = team.app.catalog.get_project(flat.slug)
        assert project.get_agent("TESTER").allow == ("pytest *",)
        with pytest.raises(Conflict, match="agentui init"):
            await agents.update_agent(team.app.catalog, project, project.get_agent("BOSS"), {})
        with pytest.raises(Invalid, match="There is no team"):
            await visit(team, "app", built_in="nobody")
        assert not list(flat.root.iterdir())


async def test_a_directory_hooks_are_approved_only_as_they_were_shown(tmp_path):
    async with AppHarness(tmp_path, ONE) as team:
        (tmp_path / "app").mkdir()
        (tmp_path / "app/.mcp.json").write_text("{}")
        shown = await visit(team, "app")
        assert (shown.entry, len(shown.changes)) == (None, 1)
        (tmp_path / "app/.mcp.json").write_text('{"mcpServers": {}}')
        with pytest.raises(Conflict, match="has changed"):
            await visit(team, "app", approve=shown.changes)
        approved = await visit(team, "app", approve=(await visit(team, "app")).changes)
        assert approved.entry.project.hooks_approved
        # A project file that appears there has not been approved with the team.
        assert (await visit(team, "app", "agents: [{id: BOSS, permission: full}]")).entry is None


async def test_a_directory_keeps_its_slug_whatever_is_opened_or_listed_later(tmp_path, monkeypatch):
    monkeypatch.setattr(open_project, "MAX_OPEN", 1)
    async with AppHarness(tmp_path, ONE) as team:
        busy = (await visit(team, "busy", ONE)).entry.project
        team.coordinator.submit_task(TaskRequest(busy, busy.get_agent("BOSS"), "Work"))
        await visit(team, "a/blog", ONE)
        await visit(team, "b/blog", ONE)
        assert list_slugs(team) == ["shop", "busy", "blog-2"]
        assert (await visit(team, "a/blog")).entry.slug == "blog"

        (tmp_path / "c/blog/.agentui").mkdir(parents=True)
        (tmp_path / "c/blog/.agentui/project.yaml").write_text(ONE)
        assert (
            await projects.add_project(
                team.app.catalog, team.app.engines, str(tmp_path / "c/blog"), []
            )
            == "blog-3"
        )
        assert (
            await projects.add_project(
                team.app.catalog, team.app.engines, str(tmp_path / "b/blog"), []
            )
            == "blog-2"
        )
        assert list_slugs(team) == ["shop", "blog-3", "blog-2", "busy", "blog"]

        (tmp_path / "registry.yaml").write_text("projects: [busy]")
        await team.wait_until(lambda: "shop" not in list_slugs(team))
        assert (await visit(team, "d/shop", ONE)).entry.slug == "shop-2"
