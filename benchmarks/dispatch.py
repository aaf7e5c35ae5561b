"""BOSS, four workers, BOSS, on the real CLI and a model that responds immediately.

The three variants are interleaved, so that they run under the same load and history length.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.support.bare import BareClaude
from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import build_team_yaml, run_chat
from tests.support import claude
from tests.support.anthropic import ModelServer, Reply, Text
from tests.support.server import Server

WORKERS = ["API", "UI", "DOCS", "TESTS"]
WARM_UP_ROUNDS, ROUNDS = 3, 21
REQUEST = "Ship the release"
DISPATCHES = "".join(f'<dispatch agent="{name}">Do your part</dispatch>\n' for name in WORKERS)
RESULTS = "".join(
    f'<dispatch_result from="{name}" status="ok">Done</dispatch_result>\n' for name in WORKERS
)


def respond(request):
    return Reply(Text(DISPATCHES if REQUEST in request.last_user_text else "Done"))


def run(directory):
    with ExitStack() as stack:
        model = stack.enter_context(ModelServer(respond))
        pool = stack.enter_context(ThreadPoolExecutor(len(WORKERS)))
        env = claude.build_environment(directory / "home", model)
        server = stack.enter_context(Server(directory, env, {"shop": build_team_yaml(WORKERS)}))
        run_chat(server, "BOSS", REQUEST)
        tools = {"BOSS": model.main_requests[0].tools}
        tools |= dict.fromkeys(WORKERS, model.main_requests[1].tools)
        warm_clis = {
            name: stack.enter_context(BareClaude(env, server.root, tools[name])) for name in tools
        }
        session_ids = {}

        def run_warm_turn(name, text):
            warm_clis[name].run_turn(text)

        def run_spawned_turn(name, text):
            with BareClaude(env, server.root, tools[name], session_ids.get(name)) as cli:
                session_ids[name] = cli.run_turn(text)["session_id"]

        def dispatch_manually(run_turn):
            run_turn("BOSS", REQUEST)
            list(pool.map(lambda name: run_turn(name, "Do your part"), WORKERS))
            run_turn("BOSS", RESULTS)

        variants = {
            "ours": lambda: run_chat(server, "BOSS", REQUEST),
            "warm": lambda: dispatch_manually(run_warm_turn),
            "spawned": lambda: dispatch_manually(run_spawned_turn),
        }
        durations = {name: [] for name in variants}
        for _ in range(WARM_UP_ROUNDS + ROUNDS):
            for name, run_variant in variants.items():
                time.sleep(0.2)  # a CLI continues to write its transcript after its result
                model.requests.clear()
                start = time.perf_counter()
                run_variant()
                durations[name].append((time.perf_counter() - start) * 1000)
                assert len(model.main_requests) == len(WORKERS) + 2

    server_ms, warm_ms, spawned_ms = (
        statistics.median(durations[name][WARM_UP_ROUNDS:]) for name in variants
    )
    yield Row(f"Through the server, median of {ROUNDS}", server_ms, "ms")
    baseline = f"{format_value(spawned_ms, 'ms')}: a new CLI for each turn"
    yield Row("Faster than spawning", spawned_ms / server_ms, "x", at_least=10, baseline=baseline)
    baseline = f"{format_value(warm_ms, 'ms')}: five warm CLIs, no server"
    yield Row("Against the floor", server_ms / warm_ms, "x", at_most=1.3, baseline=baseline)
