"""50 agents at 100 deltas a second each, from a fake CLI to a listening client."""

import json
import selectors
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from benchmarks.support.bare import POPEN_OPTIONS
from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import get_cpu_seconds
from tests.support.server import Server

AGENTS = [f"A{index}" for index in range(50)]
WARM_UP_SECONDS, WINDOW_SECONDS = 1, 8
FAKE_CLI_SCRIPT = Path(__file__).parent / "support" / "steady_claude.py"


def run(directory):
    cli = directory / "bin" / "claude"
    cli.parent.mkdir()
    cli.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{FAKE_CLI_SCRIPT}" "$@"\n')
    cli.chmod(0o755)
    with closing(read_bare_deltas(cli)) as deltas:
        bare_p99, bare_cpu, bare_rate, _ = measure_deltas(deltas, psutil.Process())

    env = {"HOME": str(directory), "PATH": f"{cli.parent}:/usr/bin:/bin"}
    project = json.dumps({"agents": [{"id": agent} for agent in AGENTS]})
    with Server(directory, env, {"shop": project}) as server:
        with server.open_events() as events:
            for agent in AGENTS:
                server.send_message(agent, "Go")
            deltas = (
                (event["agent"], event["text"]) for event in events if event["type"] == "delta"
            )
            p99, cpu, rate, received_text = measure_deltas(deltas, server.process)
            server.process.kill()
        server.restart()
        data_loss_count = sum(
            not get_stored_text(server, agent).startswith(received_text[agent]) for agent in AGENTS
        )

    def format_baseline(value, unit=""):
        return f"{format_value(value, unit)}: reading 50 pipes, nothing stored or sent"

    yield Row("Deltas a second", rate, at_least=4900, baseline=format_baseline(bare_rate))
    yield Row("CLI to client, p99", p99, "ms", at_most=50, baseline=format_baseline(bare_p99, "ms"))
    yield Row(
        "CPU for 1,000 deltas", cpu, "ms", at_most=45, baseline=format_baseline(bare_cpu, "ms")
    )
    yield Row("Agents that lose shown text to SIGKILL", data_loss_count, at_most=0)


def measure_deltas(deltas, process):
    """Return the p99 latency, CPU for 1,000 deltas, delta rate and text received per agent.

    Measurement starts WARM_UP_SECONDS after the last agent's first delta.
    """
    received_text, latencies = defaultdict(list), []
    start = cpu = None
    for agent, text in deltas:
        now = time.monotonic()
        received_text[agent].append(text)
        if start is None and len(received_text) == len(AGENTS):
            start = now + WARM_UP_SECONDS
        if start is None or now < start:
            continue
        if cpu is None:
            cpu = get_cpu_seconds(process)
        latencies += [now * 1e3 - int(written_ns) / 1e6 for written_ns in text.split()]
        if now > start + WINDOW_SECONDS:
            break
    return (
        statistics.quantiles(latencies, n=100)[-1],
        (get_cpu_seconds(process) - cpu) * 1e6 / len(latencies),
        len(latencies) / WINDOW_SECONDS,
        {agent: "".join(texts) for agent, texts in received_text.items()},
    )


def get_stored_text(server, agent):
    messages = server.get(f"{server.get_agent_path(agent)}/messages")
    return "".join(message["text"] for message in messages if message["role"] == "assistant")


def read_bare_deltas(cli):
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for agent in AGENTS:
            process = stack.enter_context(subprocess.Popen([cli], bufsize=0, **POPEN_OPTIONS))
            stack.callback(process.kill)
            process.stdin.write(b'{"type": "user"}\n')
            selector.register(process.stdout, selectors.EVENT_READ, agent)
        while True:
            for key, _ in selector.select():
                # A line this short is written atomically, and one read drains the pipe buffer.
                for line in map(json.loads, key.fileobj.read(1 << 17).splitlines()):
                    if delta := line.get("event", {}).get("delta"):
                        yield key.data, delta["text"]
