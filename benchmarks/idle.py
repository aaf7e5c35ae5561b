"""Startup time, and idle cost with an event stream open."""

import statistics
import sys
import time
from pathlib import Path

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import build_team_yaml
from tests.support.server import AGENTUI, Server

LAUNCH_COUNT = 7
IDLE_SECONDS = 10  # shorter than the stream's heartbeat
BARE_SERVER_SCRIPT = Path(__file__).parent / "support" / "bare_server.py"


def run(directory):
    bare_command = directory / "bare"
    bare_command.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{BARE_SERVER_SCRIPT}"\n')
    bare_command.chmod(0o755)
    measurements, baselines = (
        measure_server(directory / "ours", AGENTUI),
        measure_server(directory / "baseline", bare_command),
    )
    for label, unit, limit in [
        (f"Launch to first answer, median of {LAUNCH_COUNT}", "s", 1),
        ("Memory (RSS)", "MB", 80),
        (f"CPU over {IDLE_SECONDS} s", "%", 0.5),
    ]:
        baseline = f"{format_value(next(baselines), unit)}: an empty FastAPI app on uvicorn"
        yield Row(label, next(measurements), unit, at_most=limit, baseline=baseline)


def measure_server(directory, command):
    env = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
    server = Server(
        directory, env, {"shop": build_team_yaml(["API", "UI", "DOCS", "TESTS"])}, command
    )
    launch_durations = []
    for _ in range(LAUNCH_COUNT):
        start = time.perf_counter()
        with server:
            server.get("/health")
            launch_durations.append(time.perf_counter() - start)

    with server, server.open_events():
        # Close the connection now, so that its keep-alive timeout is not measured.
        server.api.get("/api/projects/shop", headers={"Connection": "close"}).raise_for_status()
        time.sleep(1)
        cpu_seconds_before = sum(server.process.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        cpu_percent = (
            100 * (sum(server.process.cpu_times()[:2]) - cpu_seconds_before) / IDLE_SECONDS
        )
        rss_megabytes = server.process.memory_info().rss / 1e6
        return iter([statistics.median(launch_durations), rss_megabytes, cpu_percent])
