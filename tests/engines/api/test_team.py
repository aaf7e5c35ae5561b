"""API agents as the workers of a real claude, through the real server."""

import json
from contextlib import ExitStack

from tests.engines.api.harness import KEY, create_harness
from tests.support.anthropic import Reply, Text

ENGINES = ("openai", "anthropic", "groq", "ollama")


def test_each_provider_finds_a_bug_edits_it_and_runs_the_test_with_approval(serve, model, tmp_path):
    with ExitStack() as stack:
        harnesses = {name: stack.enter_context(create_harness(name, tmp_path)) for name in ENGINES}
        env = {
            name: value
            for harness in harnesses.values()
            for name, value in harness.environ.items()
            if name.startswith(harness.name.upper())
        }
        # claude reads the same variable, so its model serves this worker too.
        del env["ANTHROPIC_BASE_URL"]
        harnesses["anthropic"].model = model
        workers = [{"id": name, "model": name, "parents": "BOSS"} for name in ENGINES]
        workers[0]["fallback"] = ["groq"]
        workers[-1]["parents"] = ["BOSS", "openai"]
        files = {
            ".agentui/project.yaml": json.dumps({"agents": [{"id": "BOSS"}, *workers]}),
            "test.sh": '. ./sum.sh; [ "$(sum 2 3)" = 5 ] && echo passed',
        }
        server = serve(shop=files, env=env)
        for name, harness in harnesses.items():
            (server.root / "sum.sh").write_text("sum() { echo $(($1 - $2)); }\n")
            model.push(Reply(Text(f'<dispatch agent="{name}">Fix sum.</dispatch>')))
            harness.queue_tool_call("Grep", pattern=r"sum\(\)")
            harness.queue_tool_call("Read", file_path="sum.sh")
            harness.queue_tool_call(
                "Edit", file_path="sum.sh", old_string="$1 - $2", new_string="$1 + $2"
            )
            harness.run("sh test.sh")
            harness.queue_reply(f"Fixed by {name}.")
            task = server.send_message("BOSS", "The test fails.")
            question = server.wait_for_question()
            assert question["title"] == "Bash: sh test.sh"
            assert "sum.sh:1:sum()" in harness.get_request_text()
            server.post(f"/api/questions/{question['id']}", allow=True)
            [child] = server.wait_for_task(task, "ok")["children"]
            assert (child["engine"], child["state"]) == (name, "ok")
            assert f"Fixed by {name}." in model.main_requests[-1].last_user_text
            last = (
                model.main_requests[-2].text if name == "anthropic" else harness.get_request_text()
            )
            assert "passed" in last

        # One fails over to another, which dispatches to a third.
        harnesses["openai"].fail("usage_limit")
        harnesses["groq"].queue_reply('<dispatch agent="ollama">Count.</dispatch>')
        harnesses["ollama"].queue_reply("Seven.")
        task = server.wait_for_task(server.send_message("openai", "Have it counted."), "ok")
        assert (task["engine"], task["children"][0]["result"]) == ("groq", "Seven.")
        assert "Seven." in harnesses["groq"].get_request_text()

        stats = server.post(f"{server.get_agent_path('groq')}/command", text="/stats")
        assert "| `Edit` | 1 |" in stats["text"]
        stored = [file.read_bytes() for file in tmp_path.rglob("agentui.db*")]
        assert stored and not any(KEY.encode() in data for data in stored)
        assert KEY not in server.log
