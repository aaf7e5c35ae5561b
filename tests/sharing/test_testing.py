"""`agentui test`."""

import pytest

from tests.support.anthropic import Reply, Text
from tests.support.project_directory import ProjectDirectory
from tests.support.terminal import Terminal

PASSING_ASSERTIONS = [
    *("API exists", "GHOST does not exist", "`api` has engine Codex.", "BOSS has permission plan"),
    *("API has tool fs.read", "API does not have tool Write", "API has tool Bash(git add:*)"),
    *("API has skill pdf", "CODE has parent API", "workflow /git:ship exists", "rule sql exists"),
]
FAILING_ASSERTIONS = {
    "GHOST exists": "The agents are: BOSS, API, CODE",
    "API has engine claude": "Its engine is codex",
    "API has tool Bash": "Its tools are",
    "API does not have tool Bash": "Its tools are",
    "BOSS does not have tool Write": "every tool",
    "API does not have tool Wrte": "No engine has",
    "GHOST does not have tool Read": "no agent 'GHOST'",
    "BOSS has skill pdf": "It lists none",
    "API is fast": "not an assertion",
    "API has tool Read and Write": "not an assertion",
    "dispatches to API": "needs a `Prompt:`",
}


def index_user_tests(report):
    return {result["name"]: result for result in report["tests"] if result["line"]}


def test_configuration_assertions_are_evaluated_and_invalid_ones_fail(shop):
    shop.write(
        {
            ".agentui/tests/a.md": "".join(
                f"## {sentence}\n- {sentence}\n" for sentence in PASSING_ASSERTIONS
            )
        }
    )
    assert shop.json("test")["passed"] == len(PASSING_ASSERTIONS) + 6
    shop.write(
        {
            "b.md": "".join(f"## {sentence}\n- {sentence}\n" for sentence in FAILING_ASSERTIONS)
            + "## Empty\nWords."
        }
    )
    results = index_user_tests(shop.json("test", "b.md", status=1))
    for name, cause in (FAILING_ASSERTIONS | {"Empty": "asserts nothing"}).items():
        assert results[name]["state"] == "failed"
        assert cause in results[name]["failures"][0]
    assert "No test has" in shop.run("test", "-k", "typo", status=1)


def test_each_built_in_check_reports_its_failure(blog):
    blog.write(f"""
        agents:
          - {{id: BOSS, skills: [lost], tools: [Raed], instructions: {"ghp_" + "a1" * 18}}}
          - {{id: A, parents: B, model: codex, tools: []}}
          - {{id: B, parents: A}}
        """)
    output = blog.run("test", status=1)
    assert "codex cannot restrict A to a `tools` list that lacks Read." in output
    for part in ("not found: lost", "root to A", "B has no `role`", "'Raed'", "a GitHub token"):
        assert part in output
    assert "FAIL  The project loads" in blog.write("agents: [").run("test", status=1)


@pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: BOSS, role: Builds}]")
def test_run_assertions_are_evaluated_and_watch_reruns_only_changed_prompts(server, model):
    text = """
        ## Routes
        Prompt: Add GET /health
        - dispatches to API
        - answer contains "is READY"
        - answer matches /\\d{3}/
        """
    shop = ProjectDirectory(server.root, {".agentui/tests/a.md": text})
    assert shop.json("test", "--no-prompts")["skipped"] == 1
    dispatch = '<dispatch agent="API">Add it</dispatch>'
    model.push(*(Reply(Text(text)) for text in (dispatch, "Added", "It is ready: 200")))
    with Terminal(server, "test", "--watch") as terminal:
        terminal.wait_for_text("7 passed\nWatching")
        shop.write({".agentui/tests/a.md": text + "- does not dispatch\n"})
        terminal.wait_for_text("It dispatched to API.")
        terminal.wait_for_text("6 passed, 1 failed\nWatching")
        terminal.type("\x03")
        assert terminal.wait_for_exit() == 130
    assert len(model.main_requests) == 3
    assert "Add GET /health" in model.main_requests[0].last_user_text
