"""SIGTERM, with eight CLIs busy, one of which ignores it, and a trace collector that hangs."""

import time

from benchmarks.support.rows import Row, format_value
from tests.support.processes import list_processes_in
from tests.support.shutdown import busy_server


def run(directory):
    with busy_server(directory, streaming=6) as (server, _):
        busy_seconds = measure_shutdown(server)
        remaining_processes = list_processes_in(server.root)
    with server:
        server.get("/health")
        idle_seconds = measure_shutdown(server)
    yield Row(
        "Signal to exit",
        busy_seconds,
        "s",
        at_most=5,
        baseline=f"{format_value(idle_seconds, 's')}: when idle",
    )
    yield Row("Processes left at the exit", len(remaining_processes), at_most=0)


def measure_shutdown(server):
    start = time.perf_counter()
    assert server.stop() == 0
    return time.perf_counter() - start
