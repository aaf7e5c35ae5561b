"""Turns on other hosts, through a real Redis and real workers on this machine."""

import json
import statistics
import time
from contextlib import ExitStack

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import get_cpu_seconds
from tests.support import claude
from tests.support.anthropic import ModelServer
from tests.support.hosts import Redis, Worker, online
from tests.support.server import Server

WARM_UP_ROUNDS, ROUNDS = 3, 31
TURN_COUNT, WORKER_COUNT, LINE_COUNT = 200, 4, 100
# Two hundred real CLIs do not fit on a small machine. This one prints ten numbers a second.
COUNTER_SCRIPT = (
    f"$| = 1; for (1..{LINE_COUNT}) {{ print qq($_\\n); select undef, undef, undef, 0.1 }}"
)
ENGINES_YAML = f"engines: {json.dumps({'count': {'command': ['perl', '-e', COUNTER_SCRIPT]}})}\n"


def run(directory):
    yield from measure_first_delta(directory / "one")
    yield from measure_concurrent_turns(directory / "many")


def measure_first_delta(directory):
    with ExitStack() as stack:
        model = stack.enter_context(ModelServer())
        redis = stack.enter_context(Redis(directory / "redis"))
        env = claude.build_environment(directory / "home", model)
        project = "agents: [{id: LOCAL}, {id: REMOTE, host: gpu}]"
        server = stack.enter_context(Server(directory, env, {"shop": project}))
        stack.enter_context(Worker(directory / "gpu", "gpu", redis.url, env))
        redis.serve(server)
        events = stack.enter_context(server.open_events())
        durations = {"LOCAL": [], "REMOTE": []}
        for _ in range(WARM_UP_ROUNDS + ROUNDS):
            for agent, samples in durations.items():
                time.sleep(0.1)
                start = time.perf_counter()
                task = server.send_message(agent, "Go")
                events.read_until(type="delta", task=task["id"])
                samples.append((time.perf_counter() - start) * 1000)
                events.read_until(type="task", id=task["id"], state="ok")
    local_ms, remote_ms = (
        statistics.median(samples[WARM_UP_ROUNDS:]) for samples in durations.values()
    )
    baseline = f"{format_value(local_ms, 'ms')}: the same warm turn here"
    yield Row("Added to the first delta", remote_ms - local_ms, "ms", at_most=15, baseline=baseline)


def measure_concurrent_turns(directory):
    agents = [
        {"id": f"A{number}", "model": "count", "permission": "full", "host": "pool"}
        for number in range(TURN_COUNT)
    ]
    env = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(directory / "redis"))
        server = Server(directory, env, {"shop": json.dumps({"agents": agents})})
        server.registry.write_text(server.registry.read_text() + ENGINES_YAML)
        stack.enter_context(server)
        options = ["--permission", "full", "--registry", server.registry]
        for number in range(WORKER_COUNT):
            stack.enter_context(Worker(directory / f"w{number}", "pool", redis.url, env, *options))
        redis.serve(server)
        online(server, WORKER_COUNT)
        with server.open_events() as events:
            cpu_seconds = get_cpu_seconds(server.process)
            tasks = [server.send_message(agent["id"], "Go") for agent in agents]
            [pool] = server.get("/api/hosts")["hosts"]
            for _ in tasks:
                events.read_until(type="turn")
            cpu_seconds = get_cpu_seconds(server.process) - cpu_seconds
        expected_lines = [str(number) for number in range(1, LINE_COUNT + 1)]
        incomplete_count = sum(
            server.wait_for_task(task)["result"].split() != expected_lines for task in tasks
        )
        turns_per_worker = ", ".join(str(worker["turns"]) for worker in pool["workers"])
        yield Row(
            f"Of {TURN_COUNT} streaming turns, not whole",
            incomplete_count,
            at_most=0,
            baseline=f"{turns_per_worker} each",
        )
        yield Row(
            "Controller's CPU for 1,000 deltas", cpu_seconds * 1e6 / (TURN_COUNT * LINE_COUNT), "ms"
        )
        yield Row("Controller's memory", server.process.memory_info().rss / 2**20, "MB")
