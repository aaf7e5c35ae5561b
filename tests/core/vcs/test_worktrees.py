"""Worktrees, on a real git repository."""

import shutil
from pathlib import Path

import pytest

from agentui.protocol.errors import Conflict
from tests.support.fake_engine import format_dispatch
from tests.support.repositories import (
    build_project_yaml,
    dispatch_workers,
    edit_file,
    list_worktrees,
    replace_in_file,
    run_git,
)

AUTO = "isolation: worktree, merge: auto"


async def write_files(team, agent, files, reply="Done."):
    """Writes files as a shell command would, and returns the directory."""
    directory = (await team.get_turn(agent)).launch.cwd
    for name, data in files.items():
        (directory / name).write_bytes(data)
    await team.complete_turn(agent, reply)
    return directory


@build_project_yaml("isolation: worktree, setup: 'echo ran >> setup.secret'")
async def test_a_worktree_starts_from_the_checkout_as_it_is_and_merges_back(team, repo):
    replace_in_file(repo, "line 1\n", "staged\n")
    run_git(repo, "add", "app.py")
    (repo / "untracked.txt").write_text("mine")
    await dispatch_workers(team, format_dispatch("A"))
    directory = (await team.get_turn("A")).launch.cwd
    assert (
        "staged" in (directory / "app.py").read_text(),
        (directory / "untracked.txt").exists(),
    ) == (
        True,
        True,
    )
    replace_in_file(directory, "line 10\n", "from A\n")
    await team.complete_turn("A", "Done.")
    assert "[Files changed: app.py]\n[They are in its own worktree" in await team.complete_turn(
        "BOSS", format_dispatch("A")
    )
    assert (await team.get_turn("A")).launch.cwd == directory
    assert (directory / "setup.secret").read_text() == "ran\n"
    with pytest.raises(Conflict, match="still working"):
        await team.app.worktrees.discard_worktree(list_worktrees(team)["A"].id)
    await team.complete_turn("A", "Nothing more.")
    await team.complete_turn("BOSS", "Done.")

    diff = await team.app.worktrees.get_diff(list_worktrees(team)["A"].id)
    assert ("+from A" in diff, "staged" in diff) == (True, False)
    assert "from A" not in (repo / "app.py").read_text()
    replace_in_file(repo, "line 19\n", "meanwhile\n")
    assert await team.app.worktrees.merge_worktree(list_worktrees(team)["A"].id) == []
    assert all(part in (repo / "app.py").read_text() for part in ("staged", "from A", "meanwhile"))
    assert run_git(repo, "status", "--short") == "MM app.py\n?? untracked.txt\n"
    assert (run_git(repo, "for-each-ref", "--format=%(refname)"), directory.exists()) == (
        "refs/heads/main\n",
        False,
    )


@build_project_yaml("isolation: worktree")
@pytest.mark.parametrize("order", ["AB", "B"])
async def test_a_dependant_holds_its_prerequisites_work_and_either_may_merge_first(
    team, repo, order
):
    await dispatch_workers(team, format_dispatch("A", id="a"), format_dispatch("B", after="a"))
    for agent, old, new in [("A", "line 5\n", "draft\n"), ("B", "draft\n", "final\n")]:
        replace_in_file((await team.get_turn(agent)).launch.cwd, old, new)
        await team.complete_turn(agent, "Done.")
    await team.complete_turn("BOSS", "Done.")
    for agent in order:
        assert await team.app.worktrees.merge_worktree(list_worktrees(team)[agent].id) == []
    assert ("line 4\nfinal\nline 6" in (repo / "app.py").read_text(), list_worktrees(team)) == (
        True,
        {},
    )


@build_project_yaml("isolation: worktree, merge: auto, check: 'touch cache.tmp'")
async def test_a_conflict_goes_to_the_parent_and_a_follow_up_resolves_it(team, repo):
    await dispatch_workers(team, format_dispatch("A"), format_dispatch("B"))
    for agent in "AB":
        directory = (await team.get_turn(agent)).launch.cwd
        replace_in_file(directory, "line 5\n", f"by {agent}\n")
        (directory / f"{agent}.txt").write_text(agent)
    await team.complete_turn("A", "Done.")
    await team.complete_turn("B", "Done.")
    assert run_git(repo, "status", "--short") == " M app.py\n?? A.txt\n"
    assert "<<<" not in (repo / "app.py").read_text()
    assert "conflicts with the checkout in app.py" in await team.complete_turn(
        "BOSS", format_dispatch("B", "Resolve")
    )
    assert "markers in: app.py" in await team.complete_turn("B", "I did, honestly.")
    assert "still hold conflict markers" in (await team.get_turn("B")).prompt
    (directory / "app.py").write_text("by both\n")
    await team.complete_turn("B", "Done.")
    assert "merged into the checkout]" in await team.complete_turn("BOSS", "Done.")
    assert ((repo / "app.py").read_text(), (repo / "B.txt").exists()) == ("by both\n", True)
    await team.wait_until(lambda: not list_worktrees(team))


@build_project_yaml("isolation: worktree")
async def test_prerequisites_that_conflict_are_a_result_for_the_parent(team, repo):
    run = await dispatch_workers(
        team,
        format_dispatch("A", id="a"),
        format_dispatch("B", id="b"),
        format_dispatch("C", after="a,b"),
    )
    for agent in "AB":
        replace_in_file((await team.get_turn(agent)).launch.cwd, "line 5\n", f"by {agent}\n")
        await team.complete_turn(agent, "Done.")
    assert "prerequisites conflicts in app.py" in (await team.get_turn("BOSS")).prompt
    assert await team.list_states(run) == ["running", "ok", "ok", "error"]
    assert await team.app.worktrees.merge_worktree(list_worktrees(team)["C"].id) == ["app.py"]
    assert run_git(repo, "status", "--short") == ""


@build_project_yaml("isolation: worktree, merge: auto")
async def test_a_merge_never_replaces_an_ignored_file(team, repo):
    (repo / "keys.secret").write_text("mine")
    run = team.submit_task("A")
    directory = (await team.get_turn("A")).launch.cwd
    (directory / ".gitignore").write_text("")
    (directory / "keys.secret").write_text("theirs")
    await team.complete_turn("A", "Done.")
    assert ((await team.get_task(run)).reason, (repo / "keys.secret").read_text()) == (
        "conflict",
        "mine",
    )


@build_project_yaml("isolation: worktree")
async def test_an_untracked_file_survives_a_crash_and_every_clean_up(team, repo):
    run = await dispatch_workers(team, format_dispatch("A"), format_dispatch("B"))
    directory = (await team.get_turn("A")).launch.cwd
    (directory / "notes.txt").write_text("precious")
    await team.restart()
    await team.app.worktrees.remove_merged(run)
    assert (list(list_worktrees(team)), (directory / "notes.txt").read_text()) == (
        ["A"],
        "precious",
    )
    await team.task_service.resume_task(run)
    assert (await team.get_turn("A")).launch.cwd == directory
    await team.task_service.stop_task(run)
    await team.app.worktrees.discard_worktree(list_worktrees(team)["A"].id)
    assert not directory.exists()


@build_project_yaml("isolation: worktree")
async def test_a_user_chat_keeps_its_worktree_and_a_broken_one_commits_nowhere(team, repo):
    team.submit_task("A")
    edit_file(await team.get_turn("A"), "new.txt", "x\n").end()
    await team.wait_for_turns()
    run = team.submit_task("A")
    directory = Path(list_worktrees(team)["A"].path)
    assert (await team.get_turn("A")).launch.cwd == directory
    (directory / ".git").unlink()
    (repo / "mine.txt").write_text("uncommitted")
    await team.complete_turn("A", "Done.")
    assert "no longer a worktree" in (await team.get_task(run)).error
    assert run_git(repo, "log", "--format=%s") == "First\n"


@build_project_yaml("isolation: worktree, setup: 'echo no network; false'")
async def test_a_worktree_that_cannot_be_made_or_set_up_says_why(team, repo):
    assert "no network" in (await team.get_task(team.submit_task("A"))).error
    shutil.rmtree(repo / ".git")
    assert "needs a git repository" in (await team.get_task(team.submit_task("B"))).error
    assert team.turns == []


@build_project_yaml(f"{AUTO}, parallel: 2")
async def test_a_follow_up_finds_the_conflict_whichever_conversation_had_it(team, repo):
    await dispatch_workers(team, format_dispatch("A"), format_dispatch("A"))
    lanes = sorted(await team.wait_for_turns(), key=lambda turn: turn.launch.conversation)
    for number, turn in enumerate(lanes):
        replace_in_file(turn.launch.cwd, "line 5\n", f"by {number}\n")
        turn.end("Done.")
        await team.wait_for_turns()
    await team.complete_turn("BOSS", format_dispatch("A", "Resolve it"))
    again = await team.get_turn("A")
    assert (again.launch.cwd, "markers in: app.py" in again.prompt) == (lanes[1].launch.cwd, True)


@build_project_yaml(AUTO)
async def test_failed_work_is_not_merged_along_with_a_task_that_was_queued_behind_it(team, repo):
    await dispatch_workers(team, format_dispatch("A", id="one"), format_dispatch("A", id="two"))
    first = await write_files(team, "A", {"half.py": b"def"}, "<blocked>No key</blocked>")
    second = await write_files(team, "A", {"whole.py": b"pass"})
    assert run_git(repo, "status", "--short") == "?? whole.py\n"
    assert {tree.path: tree.proved for tree in team.app.worktrees.list_worktrees("shop")} == {
        str(first): False,
        str(second): True,
    }
    assert str(first) in await team.complete_turn("BOSS", format_dispatch("A", continues="one"))
    assert await write_files(team, "A", {"rest.py": b"pass"}) == first
    assert "[Files changed: half.py, rest.py]" in (await team.get_turn("BOSS")).prompt


@build_project_yaml(f"{AUTO}, check: 'test ! -e A.txt -o ! -e B.txt'")
async def test_the_check_is_of_the_work_as_it_will_be_once_merged(team, repo):
    await dispatch_workers(team, format_dispatch("A"), format_dispatch("B"))
    for turn in await team.wait_for_turns():
        (turn.launch.cwd / f"{turn.agent}.txt").touch()
        turn.end("Done.")
    [sent_back] = await team.wait_for_turns()
    assert "failed" in sent_back.prompt
    assert len(list(repo.glob("?.txt"))) == 1


@build_project_yaml(AUTO)
async def test_an_ignored_file_that_the_agent_wrote_is_merged_too(team, repo):
    run = team.submit_task("A")
    edit_file(await team.get_turn("A"), "local.secret", "wanted\n").end("Done.")
    assert (await team.get_task(run)).proof.files == ["local.secret"]
    assert (repo / "local.secret").read_text() == "wanted\n"


@build_project_yaml(AUTO)
async def test_a_merge_never_replaces_an_ignored_directory(team, repo):
    (repo / ".gitignore").write_text("data/\n")
    (repo / "data").mkdir()
    (repo / "data/only.db").write_text("mine")
    run = team.submit_task("A")
    ((await team.get_turn("A")).launch.cwd / "data").symlink_to(repo / "data")
    await team.complete_turn("A", "Done.")
    assert (repo / "data/only.db").read_text() == "mine"
    assert "git ignores in the checkout: data" in (await team.get_task(run)).error


@build_project_yaml(AUTO)
async def test_work_in_a_repository_inside_the_worktree_is_kept_and_not_called_merged(team, repo):
    run = team.submit_task("A")
    directory = (await team.get_turn("A")).launch.cwd
    run_git(directory, "clone", str(repo), "vendor")
    await write_files(team, "A", {"vendor/app.py": b"patched"})
    await team.app.worktrees.remove_merged(run)
    assert (directory / "vendor/app.py").read_text() == "patched"
    assert "repositories of their own: vendor" in (await team.get_task(run)).error


@build_project_yaml(AUTO)
async def test_a_conflict_in_a_binary_file_is_not_settled_by_doing_nothing(team, repo):
    (repo / "logo.png").write_bytes(b"\0old")
    run = team.submit_task("A")
    await team.get_turn("A")
    (repo / "logo.png").write_bytes(b"\0mine")
    directory = await write_files(team, "A", {"logo.png": b"\0theirs"})
    await team.task_service.resume_task(run)
    await team.complete_turn("A", "I see no markers.")
    assert (repo / "logo.png").read_bytes() == b"\0mine"
    (directory / "logo.png.agentui-conflict").replace(directory / "logo.png")
    await team.complete_turn("A", "Kept yours.")
    assert (await team.list_states(run), (repo / "logo.png").read_bytes()) == (["ok"], b"\0mine")


@build_project_yaml(AUTO)
async def test_a_chats_worktree_goes_once_a_later_message_has_put_it_right(team, repo):
    team.submit_task("A")
    directory = await write_files(team, "A", {"half.py": b"def"}, "<blocked>No key</blocked>")
    team.submit_task("A", "Here is the key")
    assert await write_files(team, "A", {"half.py": b"pass"}) == directory
    await team.wait_until(lambda: not list_worktrees(team))
    assert (repo / "half.py").read_text() == "pass"


@build_project_yaml(AUTO)
async def test_a_stopped_run_leaves_no_empty_worktree_and_resumes_in_the_same_directory(team, repo):
    run = team.submit_task("A")
    directory = (await team.get_turn("A")).launch.cwd
    await team.task_service.stop_task(run)
    await team.wait_until(lambda: not list_worktrees(team))
    await team.task_service.resume_task(run)
    assert await write_files(team, "A", {"new.py": b"pass"}) == directory
    assert (repo / "new.py").exists()


@build_project_yaml("isolation: worktree")
async def test_a_diff_is_of_the_last_turn_while_git_cannot_read_the_files(team, repo):
    await dispatch_workers(team, format_dispatch("A"))
    replace_in_file((await team.get_turn("A")).launch.cwd, "line 5\n", "from A\n")
    await team.complete_turn("A", "Done.")
    await team.complete_turn("BOSS", format_dispatch("A"))
    run_git((await team.get_turn("A")).launch.cwd, "init", "half-made")
    assert "+from A" in await team.app.worktrees.get_diff(list_worktrees(team)["A"].id)
