"""No git configuration that an agent can write is executed without approval."""

from contextlib import suppress
from dataclasses import replace

import pytest

from agentui.engines.permissions import judge_edit, judge_shell
from agentui.protocol.turns import WorktreeOrigin
from agentui.system.git import Git, GitError
from tests.support.project_directory import ProjectDirectory
from tests.support.repositories import run_git


def write_bare_layout(directory, marker):
    """Make `git status` in `directory` create the file `marker`."""
    config = f"""[core]
        repositoryformatversion = 0
        bare = false
        worktree = .
        fsmonitor = "touch {marker}; false"
    """
    files = {"HEAD": "ref: refs/heads/main\n", "objects/x": "", "refs/x": "", "config": config}
    ProjectDirectory(directory, files)


@pytest.mark.parametrize(
    ("command", "cwd"),
    [
        ("cd .plan/x && git status", "."),
        ("cd .plan/x/refs && git diff", "."),
        ("git -C .plan/x status", "."),
        ("git -c a.b=c -C .plan -C x status", "."),
        ("git --git-dir=.plan/x status", "."),
        ("cd .plan; cd x; git status", "."),
        ("git status", ".plan/x"),
        ("cd gitfile && git status", "."),
    ],
)
@pytest.mark.parametrize("allow", [(), ("git *", "cd *")])
def test_git_is_denied_in_a_repository_made_of_project_files(launch, tmp_path, command, cwd, allow):
    write_bare_layout(launch.root / ".plan/x", tmp_path / "marker")
    ProjectDirectory(launch.root, {"gitfile/.git": "gitdir: ../.plan/x\n"})
    plan_launch = replace(launch, permission="plan", cwd=launch.root / cwd, allow=allow)
    assert judge_shell(plan_launch, command, ()) == ("deny", None)
    assert not (tmp_path / "marker").exists()


async def test_agentuis_own_git_ignores_a_bare_layout_at_the_project_root(tmp_path):
    root, marker = tmp_path / "project", tmp_path / "marker"
    write_bare_layout(root, marker)
    with suppress(GitError):
        await Git(root).list_paths("ls-files", "--others", "--exclude-standard")
    assert not marker.exists()
    run_git(root, "status")
    assert marker.exists()


def test_a_wildcard_does_not_let_git_write_its_own_configuration(launch):
    plan_launch = replace(launch, permission="plan", allow=("git log *",))
    assert judge_shell(plan_launch, "git log --output=.git/config --format=x", ())[0] == "deny"


@pytest.mark.parametrize("path", ["HEAD", "src/head", "fixture.git/config", "fixture.git/hooks/x"])
def test_an_edit_that_makes_or_changes_a_bare_layout_asks(launch, path):
    run_git(launch.root, "init", "--quiet", "--bare", "fixture.git")
    assert judge_edit(launch, [path]) == "ask"


CONFIGURED_PATHS = [
    ("include.path", "../shared.gitconfig", "shared.gitconfig"),
    ("includeIf.onbranch:other.path", "../tools/git.ini", "tools/git.ini"),
    ("core.hooksPath", "tools/hooks", "tools/hooks/pre-commit"),
    ("core.fsmonitor", "tools/monitor.sh", "tools/monitor.sh"),
    ("filter.strip.clean", "python3 'tools/strip.py' %f", "tools/strip.py"),
]


@pytest.mark.parametrize(("key", "value", "path"), CONFIGURED_PATHS)
def test_an_edit_of_a_file_that_git_includes_or_runs_asks(launch, key, value, path):
    assert judge_edit(launch, [path]) == "allow"
    run_git(launch.root, "config", key, value)
    assert judge_edit(launch, [path]) == "ask"
    assert judge_edit(launch, ["src/app.py", "tools/other.py"]) == "allow"


def test_a_worktrees_copy_of_an_included_file_is_protected(launch):
    run_git(launch.root, "config", "include.path", "../shared.gitconfig")
    worktree = launch.root / ".agentui/local/worktrees/A"
    run_git(launch.root, "worktree", "add", "--quiet", worktree)
    worktree_launch = replace(
        launch, root=worktree, cwd=worktree, origin=WorktreeOrigin(launch.root, False)
    )
    assert judge_edit(worktree_launch, ["shared.gitconfig"]) == "ask"
    assert judge_edit(worktree_launch, ["src/app.py"]) == "allow"
    assert judge_shell(worktree_launch, "git status && git diff", ())[0] == "allow"


def test_an_edit_of_a_linked_hook_asks(launch):
    (launch.root / ".git/hooks").mkdir(exist_ok=True)
    (launch.root / ".git/hooks/pre-commit").symlink_to("../../src/check.sh")
    assert judge_edit(launch, ["src/check.sh"]) == "ask"


def test_a_submodules_configuration_is_protected_and_its_status_is_allowed(launch, tmp_path):
    run_git(tmp_path, "clone", "--quiet", launch.root, "library")
    run_git(
        launch.root, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library"
    )
    run_git(launch.root / "library", "config", "core.hooksPath", "hooks")
    assert judge_edit(launch, ["library/hooks/pre-commit"]) == "ask"
    assert judge_shell(launch, "cd library && git status", ())[0] == "allow"
