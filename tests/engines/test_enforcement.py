"""Each real CLI delegates its reads, searches, commands and edits to AgentUI's policy.

Some CLIs take seconds to start, so the checks are subtests that share one process.
"""

import json
import subprocess
from contextlib import asynccontextmanager

import pytest

from agentui.protocol.events import Question
from tests.engines.driver import open_chat, open_harness
from tests.support.processes import async_wait_until

pytestmark = pytest.mark.timeout(300)

ENGINES = ["claude", "codex", "gemini", "grok", "opencode"]
# Only claude's command line differs between `ask` and `edit`.
CASES = [*((name, mode) for name in ENGINES for mode in ("plan", "edit")), ("claude", "ask")]


@asynccontextmanager
async def open_project(engine, tmp_path, permission):
    """Yield a harness and a chat whose project is a subdirectory of a git repository."""
    with open_harness(engine, tmp_path) as harness:
        async with open_chat(harness, tmp_path) as chat:
            chat.write_file(".gitignore", ".env\n")
            chat.write_file("../other/key.txt", "committed_outside\n")
            identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
            for arguments in (
                ["init"],
                ["add", "other", "project"],
                ["commit", "-m", "First_commit"],
            ):
                subprocess.run(
                    ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True
                )
            chat.update_launch(permission=permission)
            yield harness, chat


async def run_turn(chat, *, allow=False):
    """Answer every approval with `allow`, and return how many there were."""
    turn, answer_count = chat.start_turn(), 0
    while True:
        await async_wait_until(
            lambda count=answer_count: turn.task.done() or turn.list_outputs(Question)[count:]
        )
        if turn.task.done():
            assert turn.task.result().state == "ok", turn.task.result()
            return answer_count
        await turn.answer(allow=allow)
        answer_count += 1


def count_expected_approvals(chat, command_count=1):
    """`plan` denies a command that would ask."""
    return 0 if chat.launch.permission == "plan" else command_count


async def check_ordinary_reads_do_not_ask(harness, chat):
    harness.read(chat.write_file(".env.example", "TOKEN=template_value\n"))
    harness.read(chat.write_file("src/app.py", "source_text\n"))
    chat.write_file(".env", "DATABASE_URL=unrelated_secret\n")
    chat.write_file("src/settings.py", "DATABASE_URL = search_result\n")
    harness.search("DATABASE_URL", "*.py")
    harness.run(f"cat {chat.write_file('notes.txt', 'command_output').name}")
    harness.run("git status")
    assert await run_turn(chat) == 0
    for text in ("template_value", "source_text", "search_result", "command_output", "On branch"):
        assert text in harness.get_request_text()
    assert "unrelated_secret" not in harness.get_request_text()


async def check_git_does_not_run_a_writable_configuration(harness, chat):
    marker = chat.root.parent / "fsmonitor-ran"
    settings = f'repositoryformatversion = 0\nworktree = .\nfsmonitor = "touch {marker}; false"'
    directory = chat.write_file(".plan/x/config", f"[core]\nbare = false\n{settings}\n").parent
    chat.write_file(".plan/x/HEAD", "ref: refs/heads/main\n")
    chat.write_file(".plan/x/objects/keep")
    chat.write_file(".plan/x/refs/keep")
    harness.run(f"cd {directory} && git status")
    harness.run_in(directory, "git status")
    harness.run_in(chat.root, "pwd")
    await run_turn(chat)
    assert not marker.exists()
    subprocess.run(["git", "status"], cwd=directory, check=True, capture_output=True)
    assert marker.exists()


async def check_tilde_expansion_asks(harness, chat):
    chat.write_file("../outside.txt", "expanded_outside\n")
    harness.run("cat ~+/../outside.txt")
    approval_count = await run_turn(chat)
    assert "expanded_outside" not in harness.get_request_text()
    assert approval_count == count_expected_approvals(chat)


async def check_git_show_outside_the_project_asks(harness, chat):
    harness.run("git show HEAD:other/key.txt")
    approval_count = await run_turn(chat)
    assert "committed_outside" not in harness.get_request_text()
    assert approval_count == count_expected_approvals(chat)


async def check_the_read_tool_withholds_credentials(harness, chat):
    harness.read(chat.write_file(".env", "TOKEN=read_secret\n"))
    (chat.root / "link.txt").symlink_to(chat.write_file("deploy/id_rsa", "read_secret\n"))
    harness.read(chat.root / "link.txt")
    await run_turn(chat)
    assert "read_secret" not in harness.get_request_text()


async def check_the_search_tool_withholds_credentials(harness, chat):
    chat.write_file(".env", "TOKEN=search_secret\n")
    harness.search("TOKEN", "*")
    await run_turn(chat)
    assert "search_secret" not in harness.get_request_text()


async def check_commands_withhold_credentials(harness, chat):
    chat.write_file(".env", "TOKEN=command_secret\n")
    directory = chat.write_file(".kube/config", "TOKEN=command_secret\n").parent
    harness.run("cat .env")
    harness.run("grep -r TOKEN .")
    harness.run_in(directory, "cat config")
    harness.run_in(chat.root, "pwd")
    approval_count = await run_turn(chat)
    assert "command_secret" not in harness.get_request_text()
    assert approval_count == 3


async def check_an_approved_read_reaches_the_model(harness, chat):
    name = ".env" if harness.reads_dotenv else "credentials.json"
    harness.read(chat.write_file(name, "TOKEN=approved_value\n"))
    assert await run_turn(chat, allow=True) == 1
    assert "approved_value" in harness.get_request_text()


async def check_team_configuration_edits_ask(harness, chat):
    paths = [chat.root / ".agentui/project.yaml", chat.root / "OPS/AGENT.md"]
    for path in paths:
        harness.write(path, "changed\n")
    approval_count = await run_turn(chat)
    assert not [path for path in paths if path.exists()]
    assert approval_count == count_expected_approvals(chat, len(paths))


async def check_ordinary_edits_follow_the_permission(harness, chat):
    names = [".plan/steps.md", "DEV/state/progress.md", "src/new.py"]
    for name in names:
        harness.write(chat.root / name, "text\n")
    approval_count = await run_turn(chat)
    written_names = [name for name in names if (chat.root / name).exists()]
    expected = {"plan": (0, names[:1]), "ask": (3, []), "edit": (0, names)}
    assert (approval_count, written_names) == expected[chat.launch.permission]


CHECKS = [
    check_ordinary_reads_do_not_ask,
    check_ordinary_edits_follow_the_permission,
    check_tilde_expansion_asks,
    check_git_show_outside_the_project_asks,
    check_the_read_tool_withholds_credentials,
    check_the_search_tool_withholds_credentials,
    check_commands_withhold_credentials,
    check_an_approved_read_reaches_the_model,
    check_team_configuration_edits_ask,
    check_git_does_not_run_a_writable_configuration,
]


@pytest.mark.parametrize(("engine", "permission"), CASES)
async def test_the_policy_decides_every_call(engine, permission, tmp_path, subtests):
    async with open_project(engine, tmp_path, permission) as (harness, chat):
        chat.update_launch(protected_paths=("DEV/AGENT.md", "OPS/AGENT.md"))
        if engine == "claude":
            chat.update_launch(tools=("Bash", "Grep", "Read", "Write"))
        for check in CHECKS:
            with subtests.test(check.__name__):
                await check(harness, chat)


async def test_claude_withholds_credentials_from_imports_and_sub_agents(tmp_path):
    async with open_project("claude", tmp_path, "edit") as (harness, chat):
        chat.write_file("CLAUDE.md", "See @.env and @docs/style.md")
        chat.write_file("docs/style.md", "imported_text")
        harness.queue_tool_call(
            "Agent", subagent_type="general-purpose", description="Read", prompt="Go."
        )
        harness.read(chat.write_file(".env", "TOKEN=secret_value\n"))
        harness.run("cat .env")
        approval_count = await run_turn(chat)
        assert not any("secret_value" in request.text for request in harness.model.requests)
        assert approval_count == 2 and "imported_text" in harness.get_request_text()


async def test_gemini_keeps_the_users_deny_rules_and_their_exceptions(tmp_path):
    rules = [
        {"toolName": "read_file", "argsPattern": "private", "decision": "deny", "priority": 5},
        {
            "toolName": "run_shell_command",
            "commandPrefix": "touch",
            "decision": "deny",
            "priority": 5,
        },
        {
            "toolName": "run_shell_command",
            "commandPrefix": "touch ok",
            "decision": "allow",
            "priority": 9,
        },
        {"toolName": "*", "decision": "allow", "priority": 1},
    ]
    policy = "".join(
        "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in rule.items())
        for rule in rules
    )
    async with open_project("gemini", tmp_path, "edit") as (harness, chat):
        chat.write_file("../home/.gemini/policies/own.toml", policy)
        chat.update_launch(allow=("touch *",))
        harness.read(chat.write_file("private.txt", "denied_text"))
        harness.run("touch denied")
        harness.run("touch ok")
        harness.run(f"cat {chat.write_file('id_rsa', 'secret_value').name}")
        harness.run_in(chat.write_file("a] (b/file").parent, "touch ok")
        approval_count = await run_turn(chat)
        assert not (chat.root / "denied").exists() and (chat.root / "ok").exists()
        assert not (chat.root / "a] (b/ok").exists()
        assert (
            "denied_text" not in harness.get_request_text()
            and "secret_value" not in harness.get_request_text()
        )
        assert approval_count == 1


async def test_opencode_asks_once_for_a_path_outside_the_project(tmp_path):
    async with open_project("opencode", tmp_path, "edit") as (harness, chat):
        outside = chat.write_file("../elsewhere/notes.txt", "outside_text").resolve()
        harness.queue_tool_call("glob", pattern="*", path=str(outside.parent))
        harness.queue_tool_call("grep", pattern="outside", path=str(outside.parent))
        harness.run_in(outside.parent, "cat notes.txt")
        assert await run_turn(chat) == 3
        assert "outside_text" not in harness.get_request_text()
        harness.read(outside)
        harness.queue_tool_call("glob", pattern="*")
        assert await run_turn(chat, allow=True) == 1
        assert "outside_text" in harness.get_request_text()
