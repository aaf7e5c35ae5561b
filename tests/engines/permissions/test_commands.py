"""Which shell commands run without approval."""

from dataclasses import replace

import pytest

from agentui.engines.permissions import judge_shell
from tests.support.project_directory import ProjectDirectory
from tests.support.repositories import run_git


def get_verdict(launch, command, **overrides):
    return judge_shell(replace(launch, **overrides), command, ())[0]


@pytest.mark.parametrize(
    "command",
    [
        *("ls", "ls -la src 2>/dev/null", "cat src/app.py | head -5", "pwd\nls", "wc -l .env"),
        *("rg foo", "rg API_KEY", "rg -n 'def (foo|bar)' -g '*.py' -A3", "rg --files | sort"),
        *("grep -rn foo src", "grep -rn foo .", "grep -rn API_KEY --include='*.py' ."),
        *(r'grep -n "foo\|bar$" src/app.py', "sed -n '1,20p;30p' src/app.py", "cat .env.example"),
        *(r"find . \( -name '*.py' -o -name x \) ! -path './.git/*'", "git ls-files | rg API_KEY"),
        *("git status -sb", "git diff", "git diff --stat HEAD~1", "git diff HEAD^ -- src ':!x'"),
        *("git log --oneline -5 --graph", "git log -p -n 2", "git log -S foo", "git show"),
        *("git show HEAD:src/app.py", "git -C src --no-pager diff main~1..main -U1", "git branch"),
        *("date", "date -u +%F", "uname -a", "whoami", "command -v python", "realpath src"),
        *("tree", "tree -a -L 2 -I node_modules src", "file src/app.py", "git diff --quiet"),
        *("git grep -n API_KEY", "git grep -i 'a: b=' -- '*.py' ':!x'", "git grep -e foo src"),
        *("git branch --contains HEAD", "git tag", "git tag -l 'v*'", "git stash list"),
        *("git remote", "git worktree list", "git ls-tree -r HEAD", "git diff --exit-code"),
        *("git merge-base HEAD main", "git rev-list --count HEAD", "git describe --tags"),
        *("git shortlog -sn HEAD", "git check-ignore -v .env"),
    ],
)
def test_ordinary_reading_needs_no_approval(launch, command):
    ProjectDirectory(launch.root, {"src/app.py": "changed\n"})
    assert get_verdict(launch, command) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("cat ~+/../file", "cat ~-/file", "cat a=~/x", "cat =ls", "cat ^x", "cat {a,../b}"),
        *("cat $HOME/x", "cat $'..\\x2fx'", "cat `x`", 'cat "$(x)"', "cat s*", "cat .en[v]"),
        *("A=1 ls", "ls > x", "ls &", "ls &>/dev/null", "cat < ../x", "cat <<< x", "(ls)", "ls #"),
        *("cat .\\\n./x", "cat a\rb", "cat \ud800", "ls 2>/dev/null ..", "ls |& cat", "! ls"),
        *("cat ..\\/x", "cat /proc/self/cwd/x", "ls -L", "ls --dereference", "ls --al"),
        *("grep -f../x a", "grep --file=../x a", "grep -R a", "grep -e a ..", "rg --pre sh a"),
        *("sort -o x a", "sort --compress-program=sh", "uniq a b", "uniq a a", "diff src ."),
        *("wc --files0-from=x", "sed -n 1p -i a", "sed -n '/a/w x' a", "find . -newer ../x"),
        *("git diff --outp=x", "git diff -O../x", "git diff ../a ../b", "git branch new"),
        *("git status -v", "git ls-files -X ../x", "git -C .. status", "git --git-dir=x status"),
        *("date -s now", "date 01010101", "date -f .env", "tree -o x", "tree -Lo 1 x", "tree .."),
        *("file -C", "file -f .env", "command ls", "git tag v1", "git tag -d v1", "git stash"),
        *("git branch --sort --list new", "git remote -v", "git stash list -p", "git grep -Osh a"),
        *("git grep a HEAD", "git grep a src --", "git grep -- a HEAD", "git grep --no-index a"),
    ],
)
def test_an_unrecognized_command_asks(launch, command):
    assert get_verdict(launch, command) == "ask"


@pytest.mark.parametrize("arguments", ["~/x", "~+", "tests/*.py", "a[1]", "=ls"])
def test_an_allow_pattern_covers_no_expansion(launch, arguments):
    assert get_verdict(launch, f"pytest {arguments}", allow=("pytest *",)) == "ask"


def test_an_allow_pattern_covers_an_assignment_only_if_it_has_one(launch):
    assert get_verdict(launch, "CI=1 pytest -q", allow=("pytest *",)) == "ask"
    assert get_verdict(launch, "CI=1 pytest -q", allow=("CI=1 pytest *",)) == "allow"


def test_a_filter_after_an_allowed_command_needs_no_pattern(launch):
    assert get_verdict(launch, "pytest 2>&1 | grep FAIL | sort", allow=("pytest *",)) == "allow"


def test_git_grep_asks_if_a_tracked_credential_file_could_match(launch):
    run_git(launch.root, "add", "--force", ".env")
    assert get_verdict(launch, "git grep API_KEY") == "ask"
    assert get_verdict(launch, "git grep foo") == "allow"


@pytest.fixture
def subproject(launch):
    """The project is `src/`, and the last commit changed `other/key.txt` too."""
    ProjectDirectory(launch.root, {"other/key.txt": "secret\n", "src/app.py": "second\n"})
    run_git(launch.root, "add", "--all")
    run_git(launch.root, "commit", "--quiet", "--message=Third")
    return replace(launch, root=launch.root / "src", cwd=launch.root / "src")


@pytest.mark.parametrize(
    "command",
    [
        *("git show HEAD:other/key.txt", "git show :other/key.txt", "git show HEAD:../other"),
        *("git show", "git log -p", "git log -U0 --stat", "git log -Ssecret", "git diff HEAD~1"),
        *("git diff HEAD~1 -- :/other", "git diff HEAD~1 -- ':(top)other'", "git show -s -p"),
        *("git diff HEAD~1 -- ':!app.py'", "git show {blob}", "git show {tree}:key.txt"),
        *("git diff {blob}..{blob}", "git log -p --grep -- Third"),
        *("git grep secret ..", "git grep secret -- :/", "git grep secret -- '*/../../other'"),
    ],
)
def test_git_asks_before_printing_a_file_outside_the_project(subproject, command):
    blob, tree = run_git(subproject.root, "rev-parse", "HEAD:other/key.txt", "HEAD:other").split()
    assert get_verdict(subproject, command.format(blob=blob, tree=tree)) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *("git status", "git log", "git diff", "git show --stat", "git log -p -- .", "git show ."),
        *("git show HEAD:src/app.py", "git show HEAD:./app.py", "git diff --relative HEAD~1"),
    ],
)
def test_git_reads_a_subdirectory_project_without_approval(subproject, command):
    assert get_verdict(subproject, command) == "allow"


def test_always_allow_saves_no_wildcard_for_git_show(subproject):
    command = "git show HEAD:other/key.txt"
    assert judge_shell(subproject, command, ()) == ("ask", command)
