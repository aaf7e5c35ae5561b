"""Approvals, denials and schedules when a project is moved, copied or replaced."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import AsyncExitStack, closing

import pytest

from agentui.app import App
from agentui.core.editing import projects
from agentui.protocol.errors import Conflict
from agentui.protocol.events import Answer, Timing

APPROVED = "agents:\n  - id: BOSS\n    allow: [make]\n"
WIDENED = f"{APPROVED}    permission: full\n"
FULL = "BOSS: permission edit → full"
MAKE = 'BOSS: needs no approval for "make"'


class Installation:
    """An app that starts with `code/shop` listed and APPROVED approved."""

    def __init__(self, directory):
        self.directory, self.root = directory, directory / "code/shop"
        self._stack = AsyncExitStack()
        (directory / "state").mkdir()
        write_project(self.root, APPROVED)

    async def start(self, *roots):
        self._write_registry(roots)
        context = App.open(home=self.directory / "state", registry=self.directory / "registry.yaml")
        self.app = await self._stack.enter_async_context(context)
        self.catalog = self.app.catalog

    async def stop(self):
        await self._stack.aclose()

    async def reload(self, *roots):
        async with self.catalog.lock:
            if roots:
                self._write_registry(roots)
            await self.catalog.reload()

    async def request_change(self, text=WIDENED, allow=None):
        write_project(self.root, text)
        await self.reload()
        if allow is not None:
            [question] = self.app.questions.list_questions()
            self.app.questions.answer_question(question.id, Answer(allow=allow))

    async def open_directory(self, root, approve=None):
        return await self.app.project_opener.open_directory(str(root), "software", approve)

    def get_entry(self, root):
        [entry] = [entry for entry in self.catalog.list_entries() if entry.root == root]
        return entry

    def get_grant(self, root):
        agent = self.get_entry(root).project.get_agent("BOSS")
        return agent.permission, agent.allow

    def list_questions(self):
        return [
            change
            for question in self.app.questions.list_questions()
            for change in question.changes
        ]

    def add_schedule(self):
        project, schedule_service = self.get_entry(self.root).project, self.app.schedules
        return schedule_service.add_schedule(
            schedule_service.draft_schedule(
                project, project.get_agent("BOSS"), "Hi", Timing(every=3600)
            )
        ).id

    def get_schedule(self, schedule_id):
        schedule = self.app.schedules.get_schedule(schedule_id)
        return schedule.project, schedule.root, schedule.state

    def convert_to_format_1(self):
        shutil.rmtree(self.root / ".agentui/local", ignore_errors=True)
        with closing(sqlite3.connect(self.directory / "state/agentui.db")) as database, database:
            key = f"trust:{self.root}"
            [record] = [
                json.loads(v) for k, v in database.execute("SELECT * FROM settings") if k == key
            ]
            record = {name: record[name] for name in ("slug", "approved", "denied")}
            database.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(record)))

    def _write_registry(self, roots):
        text = json.dumps({"projects": list(map(str, roots))})
        (self.directory / "registry.yaml").write_text(text)


@pytest.fixture
async def shop(tmp_path):
    installation = Installation(tmp_path)
    await installation.start(installation.root)
    yield installation
    await installation.stop()


def write_project(root, text):
    (root / ".agentui").mkdir(parents=True, exist_ok=True)
    (root / ".agentui/project.yaml").write_text(text)


def copy_and_delete(source, destination):
    """What `mv` does across file systems."""
    shutil.copytree(source, destination)
    shutil.rmtree(source)


def move_without_ignored_files(source, destination):
    shutil.copytree(source, destination, ignore=shutil.ignore_patterns("local"))
    shutil.rmtree(source)


MOVES = [shutil.move, copy_and_delete, move_without_ignored_files]


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", ["shop", "store"])
@pytest.mark.parametrize("server", ["running", "stopped", "format 1"])
@pytest.mark.parametrize("allow", [False, None], ids=["denied", "pending"])
async def test_an_unapproved_change_stays_out_of_force_after_a_move(
    shop, move, name, server, allow
):
    await shop.request_change(allow=allow)
    root = shop.directory / name
    if server == "running":
        move(shop.root, root)
        await shop.reload()
        await shop.reload(root)
    else:
        await shop.stop()
        if server == "format 1":
            shop.convert_to_format_1()
        move(shop.root, root)
        await shop.start(root)
    assert shop.get_grant(root) == ("edit", ("make",))
    assert shop.list_questions() == ([FULL] if allow is None else [])
    assert shop.get_entry(root).slug == name


@pytest.mark.parametrize("is_format_1", [False, True])
async def test_a_denial_holds_when_the_listed_path_becomes_a_symlink(shop, is_format_1):
    await shop.request_change(allow=False)
    await shop.stop()
    if is_format_1:
        shop.convert_to_format_1()
    root = shop.root.rename(shop.directory / "shop")
    shop.root.symlink_to(root)
    await shop.start(shop.root)
    assert (shop.get_grant(root), shop.get_entry(root).slug) == (("edit", ("make",)), "shop")


async def test_an_edit_made_during_a_move_is_asked_about(shop):
    await shop.stop()
    copy_and_delete(shop.root, root := shop.directory / "store")
    write_project(root, WIDENED)
    await shop.start(root)
    assert (shop.get_grant(root), shop.list_questions()) == (("edit", ("make",)), [FULL])


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
async def test_approved_paths_follow_the_project(shop, move):
    (shop.root / "api").mkdir()
    (shop.directory / "outside").mkdir()
    await shop.request_change(f"{APPROVED}    cwd: api\n")
    await shop.request_change(f"{APPROVED}    cwd: {shop.directory}/outside\n", allow=False)
    move(shop.root, root := shop.directory / "store")
    await shop.reload(root)
    assert shop.get_entry(root).project.get_agent("BOSS").cwd == root / "api"


async def test_a_copy_inherits_a_denial_and_is_then_independent(shop):
    await shop.request_change(allow=False)
    shutil.copytree(shop.root, copy := shop.directory / "copy")
    await shop.reload(shop.root, copy)
    assert shop.get_grant(copy) == ("edit", ("make",))
    await shop.open_directory(copy, approve=[FULL])
    assert [shop.get_grant(root)[0] for root in (shop.root, copy)] == ["edit", "full"]


async def test_a_deleted_copy_does_not_pass_its_approval_to_the_moved_original(shop):
    await shop.request_change(allow=False)
    shutil.copytree(shop.root, copy := shop.directory / "copy")
    await shop.reload(shop.root, copy)
    await shop.open_directory(copy, approve=[FULL])
    shutil.rmtree(copy)
    copy_and_delete(shop.root, root := shop.directory / "store")
    await shop.reload(root)
    assert shop.get_grant(root) == ("edit", ("make",))


async def test_an_unlisted_copy_is_asked_about(shop):
    shutil.copytree(shop.root, copy := shop.directory / "copy")
    opened = await shop.open_directory(copy)
    assert (opened.entry, opened.changes) == (None, [MAKE])


async def test_projects_that_swap_paths_keep_their_own_approvals(shop):
    await shop.request_change(allow=False)
    write_project(other := shop.directory / "blog", WIDENED)
    await shop.reload(shop.root, other)
    await shop.open_directory(other, approve=[FULL])
    await shop.stop()
    temporary = shop.root.rename(shop.directory / "temporary")
    other.rename(shop.root)
    temporary.rename(other)
    await shop.start(shop.root, other)
    assert [shop.get_grant(root)[0] for root in (shop.root, other)] == ["full", "edit"]


@pytest.mark.parametrize("original", ["deleted", "moved"])
async def test_another_project_at_a_listed_path_inherits_no_approval(shop, original):
    await shop.request_change(allow=True)
    if original == "moved":
        await shop.reload(shop.root, shop.root.rename(shop.directory / "store"))
    else:
        shutil.rmtree(shop.root)
    write_project(shop.root, WIDENED)
    await shop.reload()
    assert (shop.get_grant(shop.root), shop.list_questions()) == (("edit", ()), [FULL, MAKE])


async def test_a_denial_outlasts_another_project_at_the_old_path(shop):
    await shop.request_change(allow=False)
    root = shop.root.rename(shop.directory / "store")
    write_project(shop.root, "agents: [{id: OTHER}]")
    await shop.reload()
    await shop.stop()
    await shop.start(shop.root, root)
    assert (shop.get_grant(root), shop.list_questions()) == (("edit", ("make",)), [])


async def test_an_unrelated_project_is_still_approved_by_listing_it(shop):
    shutil.rmtree(shop.root)
    write_project(root := shop.directory / "blog", WIDENED)
    await shop.reload(root)
    assert (shop.get_grant(root), shop.list_questions()) == (("full", ("make",)), [])


async def test_an_agent_does_not_inherit_the_check_of_a_similar_project(shop):
    await shop.request_change(f"{APPROVED}    check: ./deploy\n", allow=True)
    await shop.stop()
    shop.convert_to_format_1()
    shutil.rmtree(shop.root)
    write_project(root := shop.directory / "blog", APPROVED)
    await shop.start(root)
    assert shop.get_entry(root).project.agents == ()  # withheld, not run with that `check`


async def test_a_project_that_cannot_store_its_id_keeps_its_approvals_when_edited(shop):
    write_project(root := shop.directory / "blog", APPROVED)
    (root / ".agentui/local").touch()
    await shop.reload(root)
    write_project(root, f"name: Blog\n{APPROVED}")
    await shop.reload()
    assert (shop.get_grant(root), shop.list_questions()) == (("edit", ("make",)), [])


@pytest.mark.parametrize("repository", [".", ".."])
async def test_git_clean_and_an_edit_keep_the_approvals(shop, repository):
    subprocess.run(["git", "init", "-q", repository], cwd=shop.root, check=True)
    await shop.reload()
    await shop.stop()
    subprocess.run(["git", "clean", "-qdfX"], cwd=shop.root, check=True)
    write_project(shop.root, f"name: Store\n{APPROVED}")
    await shop.start(shop.root)
    assert (shop.get_grant(shop.root), shop.list_questions()) == (("edit", ("make",)), [])


async def test_a_fresh_demo_needs_no_approval(shop):
    await shop.stop()
    for _ in range(2):
        await shop.start()
        [demo] = shop.catalog.list_entries()
        assert (demo.scripted, shop.list_questions()) == (True, [])
        await shop.stop()
        shutil.rmtree(demo.root)


async def test_opening_a_moved_project_keeps_its_slug_approvals_and_denials(shop):
    await shop.request_change(allow=False)
    opened = await shop.open_directory(root := shop.root.rename(shop.directory / "store"))
    assert (opened.entry.slug, opened.changes) == ("shop", [FULL])
    assert shop.get_grant(root) == ("edit", ("make",))


async def test_a_built_in_team_keeps_its_allowed_commands_after_a_move(shop):
    (root := shop.directory / "app").mkdir()
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    slug = (await shop.open_directory(root)).entry.slug
    await shop.catalog.add_allow_pattern(slug, "TESTER", "pytest *")
    opened = await shop.open_directory(root.rename(shop.directory / "renamed"))
    assert (opened.entry.slug, opened.changes) == (slug, [])
    assert opened.entry.project.get_agent("TESTER").allow == ("pytest *",)


async def test_adding_a_moved_project_shows_a_denied_change_within_the_defaults(shop):
    await shop.request_change("agents: [{id: BOSS, permission: plan}]")
    await shop.request_change("agents: [{id: BOSS}]", allow=False)
    root = shop.root.rename(shop.directory / "store")
    with pytest.raises(Conflict, match="BOSS: permission plan → edit"):
        await projects.add_project(shop.catalog, shop.app.engines, str(root), [])


@pytest.mark.parametrize("name", ["shop", "store"])
@pytest.mark.parametrize("is_stopped", [False, True])
async def test_a_schedule_follows_its_project(shop, name, is_stopped):
    schedule_id = shop.add_schedule()
    if is_stopped:
        await shop.stop()
    copy_and_delete(shop.root, root := shop.directory / name)
    await (shop.start if is_stopped else shop.reload)(root)
    await shop.stop()
    await shop.start(root)
    assert shop.get_schedule(schedule_id) == (name, str(root), "active")


@pytest.mark.parametrize("path", ["shop", "code/shop"], ids=["moved", "replaced"])
async def test_a_schedule_is_paused_when_the_identity_is_uncertain(shop, path):
    schedule_id = shop.add_schedule()
    shutil.rmtree(shop.root)
    write_project(root := shop.directory / path, APPROVED)
    await shop.reload(root)
    assert shop.get_schedule(schedule_id) == ("shop", str(root), "paused")


async def test_a_schedule_stays_with_the_original_of_a_copy(shop):
    schedule_id = shop.add_schedule()
    shutil.copytree(shop.root, copy := shop.directory / "shop")
    await shop.reload(copy)
    assert shop.get_schedule(schedule_id) == ("shop", str(shop.root), "active")
