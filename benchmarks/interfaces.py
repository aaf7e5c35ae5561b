"""What the Python API, MCP and the WebSocket add to a task, and what a scrape costs."""

import asyncio
import os
import statistics
import time
from unittest import mock

import agentui
from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import run_chat
from tests.support import claude
from tests.support.anthropic import ModelServer
from tests.support.mcp import call, tools
from tests.support.server import Server
from tests.support.sockets import Socket

REPEAT_COUNT = 15


async def measure_warm_median(function):
    """Return the median duration of `function` in milliseconds, after one warm-up call."""
    durations = []
    for _ in range(REPEAT_COUNT + 1):
        start = time.perf_counter()
        if asyncio.iscoroutine(result := function()):
            await result
        durations.append(time.perf_counter() - start)
    return statistics.median(durations[1:]) * 1000


async def measure_interfaces(server):
    def run_websocket_task(socket):
        socket.ask(type="chat", project="shop", agent="BOSS", message="Hi")
        socket.read_until(type="task", state="ok")

    durations = {"HTTP": await measure_warm_median(lambda: run_chat(server, "BOSS", "Hi"))}
    with Socket.open(server) as socket:
        durations["the WebSocket"] = await measure_warm_median(lambda: run_websocket_task(socket))
    async with agentui.open_project(server.root) as project:
        durations["Python"] = await measure_warm_median(lambda: project.run("Hi"))
    async with tools(server) as client:
        durations["MCP"] = await measure_warm_median(
            lambda: call(client, "run_agent", agent_name="BOSS", input="Hi")
        )
    endpoint_durations = [
        await measure_warm_median(lambda path=path: server.api.get(path))
        for path in ("/metrics", "/health")
    ]
    return durations, *endpoint_durations


def run(directory):
    with ModelServer() as model:
        env = claude.build_environment(directory / "home", model)
        with (
            Server(directory, env, {"shop": "agents: [{id: BOSS}]"}) as server,
            mock.patch.dict(os.environ, AGENTUI_HOME=str(server.home)),
        ):
            durations, metrics_ms, health_ms = asyncio.run(measure_interfaces(server))
    http_ms = durations.pop("HTTP")
    for interface, elapsed_ms in durations.items():
        baseline = f"{format_value(http_ms, 'ms')}: the whole task, over HTTP"
        yield Row(
            f"Added to a task by {interface}",
            elapsed_ms - http_ms,
            "ms",
            at_most=100,
            baseline=baseline,
        )
    yield Row(
        "A scrape of /metrics",
        metrics_ms,
        "ms",
        at_most=20,
        baseline=f"{format_value(health_ms, 'ms')}: /health",
    )
