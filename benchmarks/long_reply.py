"""A long reply in 20-byte deltas, from the real CLI to a listening client."""

import time

from benchmarks.support.bare import BareClaude
from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import build_team_yaml, get_cpu_seconds, run_chat
from tests.support import claude
from tests.support.anthropic import ModelServer, Reply, Text
from tests.support.server import Server

LINE = "Some prose with `code`, a <b>tag</b> that is not ours, and enough words to fill a line.\n"
SHORT_SIZE, LONG_SIZE = 200_000, 2_000_000


def run(directory):
    server_cpu, bare_cpu = {}, {}
    for size in (SHORT_SIZE, LONG_SIZE):
        text = (LINE * (size // len(LINE) + 1))[: size - 1] + "."
        with ModelServer() as model:
            env = claude.build_environment(directory / "home", model)
            with Server(directory / str(size), env, {"shop": build_team_yaml(["API"])}) as server:
                run_chat(server, "BOSS", "Warm up")
                model.push(Reply(Text(text, chunk=20)))
                cpu_before = get_cpu_seconds(server.process)
                events = run_chat(server, "BOSS", "Write")
                server_cpu[size] = get_cpu_seconds(server.process) - cpu_before
            assert text in [event["text"] for event in events if event["type"] == "message"]

            with BareClaude(env, server.root) as cli:
                model.push(Reply(Text(text, chunk=20)))
                cpu_before = time.thread_time()
                assert cli.run_turn("Write")["result"] == text
                bare_cpu[size] = time.thread_time() - cpu_before

    def format_baseline(size):
        return f"{format_value(bare_cpu[size], 's')}: only reading and parsing the CLI's lines"

    yield Row(
        "Server CPU for 200 KB", server_cpu[SHORT_SIZE], "s", baseline=format_baseline(SHORT_SIZE)
    )
    yield Row(
        "Server CPU for 2 MB",
        server_cpu[LONG_SIZE],
        "s",
        at_most=2,
        baseline=format_baseline(LONG_SIZE),
    )
    # Linear is 1 and quadratic is 10; the rest of the margin is for noise.
    growth, bare_growth = (
        cpu[LONG_SIZE] / cpu[SHORT_SIZE] * SHORT_SIZE / LONG_SIZE for cpu in (server_cpu, bare_cpu)
    )
    yield Row(
        "CPU for a byte, 2 MB against 200 KB",
        growth,
        "x",
        at_most=1.5,
        baseline=f"{format_value(bare_growth, 'x')}: the same",
    )
