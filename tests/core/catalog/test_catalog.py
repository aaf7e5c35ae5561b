import asyncio
import shutil
from contextlib import AsyncExitStack

import pytest

from agentui.app import App
from agentui.core.editing import agents
from agentui.protocol.errors import Invalid
from agentui.protocol.events import Answer

TEAM = "agents:\n  - id: BOSS\n  - id: API\n    parents: [BOSS]\n"


class Shop:
    """One project under a running app."""

    def __init__(self, directory):
        self.directory, self.root, self.stack = directory, directory / "code/shop", AsyncExitStack()
        self.registry = directory / "registry.yaml"
        self.registry.write_text("projects: [code/shop]\n")
        (directory / "state").mkdir()
        self.write(TEAM)

    async def restart(self):
        await self.stack.aclose()
        opening = App.open(home=self.directory / "state", registry=self.registry)
        self.app = await self.stack.enter_async_context(opening)
        self.catalog = self.app.catalog

    def write(self, text, path=".agentui/project.yaml"):
        """By rename, as most editors save."""
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / "draft").write_text(text)
        (self.directory / "draft").replace(self.root / path)

    async def save(self, text, path=".agentui/project.yaml"):
        self.write(text, path)
        async with self.catalog.lock:
            await self.catalog.reload()

    @property
    def project(self):
        return self.catalog.get_project("shop")

    @property
    def entry(self):
        return self.catalog.get_entry("shop")

    @property
    def asked(self):
        return [change for item in self.app.questions.list_questions() for change in item.changes]

    def answer(self, allow):
        [question] = self.app.questions.list_questions()
        self.app.questions.answer_question(question.id, Answer(allow=allow))


@pytest.fixture
async def shop(tmp_path):
    shop = Shop(tmp_path)
    await shop.restart()
    yield shop
    await shop.stack.aclose()


async def wait_until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_saved_files_apply_by_themselves(shop):
    notified = []
    shop.catalog.project_changed.connect(notified.append)
    shop.write(f"{TEAM}    system_prompt_file: docs/roles/api.md\n")
    await wait_until(lambda: shop.entry.error)
    shop.write("one", "docs/roles/api.md")
    await wait_until(lambda: not shop.entry.error)
    (shop.root / "docs/roles/api.md").write_text("two")
    await wait_until(lambda: shop.project.get_agent("API").instructions == "two")
    (shop.root / "docs/roles").rename(shop.root / "docs/old")
    await wait_until(lambda: shop.entry.error)
    assert (set(notified), shop.asked) == ({"shop"}, [])


async def test_a_directory_can_vanish_and_return(shop):
    for name in ("One", "Two"):
        shutil.rmtree(shop.directory / "code")
        await wait_until(lambda: "no such directory" in (shop.entry.error or ""))
        shop.write(f"name: {name}\n{TEAM}")
        await wait_until(lambda name=name: shop.entry.name == name)
    shutil.rmtree(shop.root / ".agentui")
    for name in ("Three", "Four"):
        shop.write(f"name: {name}\n{TEAM}")
        await wait_until(lambda name=name: shop.entry.name == name)


async def test_a_broken_project_leaves_the_other_and_its_running_work_alone(shop):
    shop.write(TEAM, "../blog/.agentui/project.yaml")
    shop.registry.write_text("projects: [code/shop, code/blog]\n")
    await wait_until(lambda: len(shop.catalog.list_entries()) == 2)
    await shop.save(f"{TEAM}   oops: [\n")
    with pytest.raises(Invalid, match=r"shop/.agentui/project.yaml, line 5: This is not valid"):
        shop.catalog.get_project("shop")
    assert shop.catalog.find_last_valid("shop").get_agent("API")
    assert shop.catalog.get_project("blog").get_agent("API")


async def test_a_broken_registry_is_shown_and_keeps_the_projects(shop):
    shop.registry.write_text("projects: [code/shop\n")
    await wait_until(lambda: len(shop.catalog.list_entries()) == 2)
    assert "registry.yaml, line 1" in shop.catalog.get_entry("registry").error
    assert shop.project.agents
    await shop.restart()
    assert [entry.slug for entry in shop.catalog.list_entries()] == ["registry"]


async def test_the_demo_is_served_only_with_no_project_and_relisting_approves_nothing(shop):
    await shop.save(f"{TEAM}    permission: full\n")
    shop.registry.write_text("")
    await wait_until(lambda: shop.catalog.list_entries()[0].slug == "demo")
    [demo] = shop.catalog.list_entries()
    assert (demo.scripted, demo.root, shop.asked) == (True, shop.directory / "state/demo", [])
    shop.registry.write_text("projects: code/shop")
    await wait_until(lambda: shop.asked)
    assert [(item.slug, item.scripted) for item in shop.catalog.list_entries()] == [("shop", False)]
    assert shop.project.get_agent("API").permission == "edit"


async def test_a_project_cannot_take_the_slug_of_another(shop):
    shop.write(f"slug: shop\n{TEAM}", "../other/.agentui/project.yaml")
    shop.registry.write_text("projects: [code/other, code/shop]\n")
    await shop.restart()
    assert shop.project.root == shop.root
    assert "Set `slug`" in shop.catalog.get_entry("shop-2").error


@pytest.mark.parametrize("moved", [True, False])
async def test_another_directory_of_the_same_name_gets_the_history_only_by_a_move(shop, moved):
    (shop.directory / "work").mkdir()
    (shutil.move if moved else shutil.copytree)(shop.root, shop.directory / "work/shop")
    shop.registry.write_text("projects: work/shop")
    for _ in range(2):
        await shop.restart()
        [entry] = shop.catalog.list_entries()
        assert (entry.slug, entry.error) == ("shop" if moved else "shop-2", None)
        shutil.rmtree(shop.root, ignore_errors=True)


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        ("    permission: full", "API: permission edit → full"),
        ('    allow: ["rm *"]', 'API: needs no approval for "rm *"'),
        ("    billing: api", "API: billing subscription → api"),
        ("    model: demo", "API: model claude → demo"),
        ("    fallback: demo", 'API: may fall back on "demo"'),
        ("    cwd: ../..", "outside the project"),
        ("    system_prompt_file: ../../registry.yaml", "outside the project"),
        ("  - id: NEW", "NEW: a new agent"),
    ],
)
async def test_a_widening_waits_for_a_yes_across_restarts(shop, edit, shown):
    before = shop.project
    await shop.save(f"{TEAM}{edit}\n")
    await shop.restart()
    assert shop.project == before
    assert [shown in change for change in shop.asked] == [True]
    shop.answer(True)
    after = shop.project
    await shop.restart()
    assert (shop.project, shop.asked, shop.entry.warnings) == (after, [], ())
    assert after != before


async def test_narrowing_applies_at_once_and_undoing_it_asks(shop):
    await shop.save(f"{TEAM}    tools: Read\n    billing: api\n    role: New\n")
    agent = shop.project.get_agent("API")
    assert (agent.tools, agent.role, agent.billing) == (("Read",), "New", "subscription")
    await shop.save(TEAM)
    assert shop.asked == ["API: tools are no longer limited"]
    assert shop.project.get_agent("API").tools == ("Read",)


async def test_a_yes_approves_only_what_was_shown(shop):
    await shop.save(f"{TEAM}    allow: [ls]\n")
    shop.write(f"{TEAM}    allow: [ls, rm]\n")
    shop.answer(True)
    await wait_until(lambda: shop.asked)
    assert shop.asked == ['API: needs no approval for "rm"']
    assert shop.project.get_agent("API").allow == ("ls",)


async def test_a_denial_is_remembered_and_stays_visible(shop):
    await shop.save(f"{TEAM}    permission: full\n")
    shop.answer(False)
    await shop.save(f"name: Other\n{TEAM}    permission: full\n")
    await shop.restart()
    assert (shop.asked, shop.project.get_agent("API").permission) == ([], "edit")
    assert shop.entry.warnings == ("Denied, so not in force: API: permission edit → full",)


async def test_a_directory_swapped_for_a_symlink_does_not_lead_outside(shop):
    (shop.root / "sub").mkdir()
    await shop.save(f"{TEAM}    cwd: sub\n")
    (shop.root / "sub").rmdir()
    (shop.root / "sub").symlink_to(shop.directory)
    await wait_until(lambda: shop.asked)
    assert shop.project.get_agent("API").cwd == shop.root


@pytest.mark.parametrize(
    "file", [".mcp.json", ".envrc", "sub/.claude/settings.json", ".grok/hooks/a/b.json"]
)
async def test_hooks_are_approved_by_their_content(shop, file):
    (shop.root / "sub").mkdir()
    await shop.save(f"{TEAM}    cwd: sub\n")
    for content in ("one", "two"):
        assert shop.project.hooks_approved
        shop.write(content, file)
        await wait_until(lambda: shop.asked)
        assert file in shop.asked[0]
        assert not shop.project.hooks_approved
        shop.answer(True)
    await shop.save("two", file)
    assert (shop.project.hooks_approved, shop.asked) == (True, [])


async def test_a_new_hook_counts_before_the_reload_does(shop):
    async with shop.catalog.lock:
        shop.write("{}", ".mcp.json")
        await wait_until(lambda: not shop.catalog.find_last_valid("shop").hooks_approved)
        assert shop.asked == []


async def test_the_user_edits_approve_nothing_else(shop):
    await shop.save(f"{TEAM}    allow: [rm]\n    permission: full\n")
    waiting = shop.asked
    await shop.catalog.add_allow_pattern("shop", "API", "pytest *")
    await agents.add_agent(
        shop.catalog, shop.app.engines, shop.project, {"id": "QA", "permission": "full"}, {}
    )
    keys = {"parents": ["qa"], "model": "demo"}
    await agents.update_agent(shop.catalog, shop.project, shop.project.get_agent("API"), keys)
    await shop.restart()
    api = shop.project.get_agent("API")
    assert (api.allow, api.permission) == (("pytest *",), "edit")
    assert (api.parents, api.engine) == (("QA",), "demo")
    assert (shop.project.get_agent("QA").permission, shop.asked) == ("full", waiting)
