"""What an orchestrator's first request costs in quota."""

from benchmarks.support.bare import BareClaude
from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import build_team_yaml, run_chat
from tests.support import claude
from tests.support.anthropic import ModelServer
from tests.support.server import Server

WORKERS = ["API", "UI", "DOCS", "TESTS"]


def run(directory):
    with ModelServer() as model:
        env = claude.build_environment(directory / "home", model)
        with Server(directory, env, {"shop": build_team_yaml(WORKERS)}) as server:
            run_chat(server, "BOSS", "Hello")
        for tools in (None, model.main_requests[0].tools):
            with BareClaude(env, server.root, tools) as bare:
                bare.run_turn("Hello")
    server_request, default_request, same_tools_request = model.main_requests

    baseline = f"{format_value(default_request.size / 1000, 'KB')}: the CLI as it comes"
    yield Row("Size", server_request.size / 1000, "KB", at_most=38, baseline=baseline)

    # Every line that the bare CLI does not send counts as AgentUI's, so this is an upper bound.
    excluded_lines = {
        *same_tools_request.text.splitlines(),
        *(f"- {name}: Works" for name in WORKERS),
    }
    added_characters = sum(
        len(line) + 1 for line in server_request.text.splitlines() if line not in excluded_lines
    )
    baseline = f"{format_value(len(same_tools_request.text))}: the CLI's own"
    yield Row(
        "Characters of our instructions, less roster",
        added_characters,
        at_most=1500,
        baseline=baseline,
    )
