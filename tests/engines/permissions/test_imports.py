"""A file that an instruction file imports with `@path` holds instructions too."""

from dataclasses import replace

import pytest

from agentui.engines.permissions import judge_edit
from tests.engines.driver import open_chat, open_harness
from tests.support.project_directory import ProjectDirectory
from tests.support.repositories import run_git


@pytest.mark.parametrize("name", ["CLAUDE.md", "GEMINI.md", "AGENTS.md"])
@pytest.mark.parametrize(
    "text", ["See @docs/a.md", "\ufeff@./docs/a.md\r\n", "**@docs/a.md**", "- @docs/a.md#style"]
)
def test_an_edit_of_an_imported_file_asks(launch, name, text):
    ProjectDirectory(launch.root, {name: text, "docs/a.md": "@a.md and @../missing.md"})
    verdicts = [judge_edit(launch, [path]) for path in ("docs/a.md", "missing.md", "docs/b.md")]
    assert verdicts == ["ask", "ask", "allow"]


def test_a_tracked_instruction_file_in_another_directory_protects_its_imports(launch):
    ProjectDirectory(launch.root, {"web/CLAUDE.md": "@../docs/web.md"})
    run_git(launch.root, "add", "--all")
    assert judge_edit(launch, ["docs/web.md"]) == "ask"


def test_a_plan_agent_cannot_write_an_imported_plan(launch):
    ProjectDirectory(launch.root, {"CLAUDE.md": "@.plan/steps.md"})
    assert judge_edit(replace(launch, permission="plan"), [".plan/steps.md"]) == "deny"


@pytest.mark.parametrize("text", ["@src", "@src/", "@lib", "`@src/app.py`", "me@src/app.py", "@."])
def test_a_mention_that_imports_nothing_protects_nothing(launch, text):
    ProjectDirectory(launch.root, {"CLAUDE.md": text})
    assert judge_edit(launch, ["src/app.py", "lib/new.py"]) == "allow"


@pytest.mark.timeout(300)
async def test_gemini_expands_imports_only_if_none_is_a_credential_file(tmp_path):
    with open_harness("gemini", tmp_path) as harness:
        async with open_chat(harness, tmp_path) as chat:
            chat.update_launch(project_hooks=True)
            chat.write_file("credentials.json", "secret_value")
            chat.write_file("style.md", "imported_text")
            chat.write_file("GEMINI.md", "first_text @./style.md")
            await chat.run_turn()
            assert "imported_text" in harness.get_request_text()
            chat.write_file("GEMINI.md", "second_text @./credentials.json")
            await chat.create_sibling("c2").run_turn()
            assert (
                "second_text" in harness.get_request_text()
                and "secret_value" not in harness.get_request_text()
            )
