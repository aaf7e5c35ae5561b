"""The built-in agent's tools under the permission policy, judged by what reaches the model."""

import pytest

from tests.support.repositories import run_git

SECRET = "hunter2"  # too short to be masked as a key


async def deny_one_question(chat):
    turn = chat.start_turn()
    await turn.answer(allow=False)
    await turn.end()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": ".env"}),
        ("Read", {"file_path": "link.txt"}),
        ("Grep", {"pattern": "PASSWORD"}),
        ("Grep", {"pattern": ".", "path": "link.txt"}),
        ("Bash", {"command": "cat .env"}),
        ("Bash", {"command": "grep -r PASSWORD ."}),
        ("Bash", {"command": "cat ~+/../outside.txt"}),
        ("Skill", {"name": "deploy", "resource": ".env"}),
        ("Edit", {"file_path": ".env", "old_string": "PASSWORD=a", "new_string": "x"}),
        ("Edit", {"file_path": ".env", "old_string": "PASSWORD=h", "new_string": "x"}),
    ],
)
async def test_a_denied_read_reveals_nothing_to_the_model(harness, chat, tool, arguments):
    for name in (".env", "../outside.txt", ".agents/skills/deploy/.env"):
        chat.write_file(name, f"PASSWORD={SECRET}\n")
    chat.write_file(".agents/skills/deploy/SKILL.md", "---\ndescription: Deploys\n---\nDeploy.")
    (chat.root / "link.txt").symlink_to(".env")
    harness.queue_tool_call(tool, **arguments)
    await deny_one_question(chat)
    assert (
        SECRET not in harness.get_request_text()
        and "is not in .env" not in harness.get_request_text()
    )


async def test_a_search_skips_an_ignored_credential_file_without_asking(harness, chat):
    run_git(chat.root, "init", "--quiet")
    chat.write_file(".gitignore", ".env\n")
    chat.write_file(".env", f"PASSWORD={SECRET}\n")
    chat.write_file(".env.example", "PASSWORD=placeholder\n")
    harness.queue_tool_call("Grep", pattern="PASSWORD")
    await chat.run_turn()
    assert (
        "PASSWORD=placeholder" in harness.get_request_text()
        and SECRET not in harness.get_request_text()
    )
