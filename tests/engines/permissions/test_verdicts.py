from dataclasses import replace

import pytest

from agentui.engines.permissions import judge_edit, judge_shell
from agentui.protocol.turns import LaunchConfig


@pytest.fixture
def launch(tmp_path):
    root = tmp_path / "project"
    (root / "src/deep").mkdir(parents=True)
    (root / "out").symlink_to(tmp_path)
    (root / "down").symlink_to(root / "src/deep")
    return LaunchConfig(
        conversation="c", agent="A", root=root, cwd=root, allow=("pytest *", "rm 'a[1]'")
    )


@pytest.mark.parametrize(
    "command",
    ["pytest", "pytest -k 'a; b' 2>&1 | tail -n 20", "pytest a && pytest b", "rm 'a[1]'"],
)
def test_a_pattern_covers_its_commands(launch, command):
    assert judge_shell(launch, command, ())[0] == "allow"


@pytest.mark.parametrize(
    "suffix",
    [
        *("x", "; rm x", " && rm x", " | sh", " & rm x", "\nrm x", " $(rm x)", " `rm x`"),
        *(' "$(rm x)"', " > x", " <(rm x)", " \\'; rm x; \\'", " #'\nrm x #'", " | tail /x", " '"),
    ],
)
def test_a_pattern_covers_nothing_more(launch, suffix):
    assert judge_shell(launch, f"pytest{suffix}", ())[0] == "ask"


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("cd src && uv run pytest -q 2>&1 | tail -5", "uv run pytest *"),
        ("npm run build -- --watch", "npm run build *"),
        ("git push --force", "git push --force"),
        ("rm -rf src", "rm -rf src"),
        ("python3 -c 'print(1)'", "python3 -c 'print(1)'"),
        ("rm -rf *", None),
        ("pytest && rm x", None),
        ("echo $HOME", None),
    ],
)
def test_always_offers_a_narrow_pattern(launch, command, pattern):
    assert judge_shell(replace(launch, allow=()), command, ())[1] == pattern


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd src", "allow"),
        ("cd out", "ask"),
        ("cd", "ask"),
        ("rg -g '*.{ts,tsx}' TOKEN", "allow"),
        ("rg -g '*.{ts,env}' TOKEN", "ask"),
    ],
)
def test_cd_and_extension_lists_ask_only_where_needed(launch, command, expected):
    (launch.root / ".env").write_text("TOKEN=1")
    assert judge_shell(launch, command, ())[0] == expected


@pytest.mark.parametrize(
    "path",
    ["../x", "out/x", "~/x", " /x", "down/../../x", ".GIT/hooks/x", "src/.claude/settings.json"],
)
def test_an_edit_outside_the_project_or_of_executable_configuration_asks(launch, path):
    assert judge_edit(launch, ["src/x"]) == "allow"
    assert judge_edit(launch, ["src/x", path]) == "ask"


def test_the_plan_directory_cannot_be_a_symlink_to_the_source(launch):
    plan_launch = replace(launch, permission="plan")
    assert judge_edit(plan_launch, [".plan/x"]) == "allow"
    (launch.root / ".plan").symlink_to("src")
    assert judge_edit(plan_launch, [".plan/x"]) == "deny"


@pytest.mark.parametrize(
    ("command", "is_read_only"),
    [
        ("ls -la && cat src/app.py | head -n 5", True),
        ("sed -n '1,80p' app.py", True),
        ("rg -n 'a.*b' src", True),
        ("git log --oneline", True),
        ("find . -name '*.py'", True),
        ("cd 'my src' && cat ../app.py", True),
        ("cd .. && cat secret", False),
        ("cd link && cat secret", False),
        ("cd absent && ls || cat ../secret", False),
        ("cd 'my src' && rm app.py", False),
        ("cat ../secret", False),
        ("cat ~/.ssh/id", False),
        ("cat link/secret", False),
        ("cat l*/secret", False),
        ("cat a > b", False),
        ("sed -n '1p;w out' a", False),
        ("sed -n 1p -i a", False),
        ("rg --pre=sh x", False),
        ("find . '-delete'", False),
        ("git diff --output=a", False),
        ("git -c alias.x=y status", False),
        ("ls && ", False),
    ],
)
def test_plan_allows_only_read_only_commands_inside_the_project(tmp_path, command, is_read_only):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    (tmp_path / "my src").mkdir()
    launch = LaunchConfig(
        conversation="c", agent="A", root=tmp_path, cwd=tmp_path, permission="plan"
    )
    assert judge_shell(launch, command, ())[0] == ("allow" if is_read_only else "deny")
    assert judge_shell(launch, command, (), "..")[0] == "deny"


def test_always_applies_to_a_command_that_first_changes_directory(launch):
    (launch.root / "app").mkdir()
    verdict, pattern = judge_shell(launch, "cd app && npm test", ())
    assert verdict == "ask" and judge_shell(launch, "cd app && npm test", [pattern])[0] == "allow"
    assert judge_shell(launch, "cd .. && npm test", [pattern]) == ("ask", None)
