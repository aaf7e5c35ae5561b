"""A schedule's firing delay and the server's idle CPU, with 1,000 schedules."""

import time

from benchmarks.support.rows import Row, format_value
from tests.support.server import Server

IDLE_SECONDS = 10


def run(directory):
    env = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
    with Server(directory, env, {"shop": "agents: [{id: BOSS, model: demo}]"}) as server:
        baselines = measure_scheduler(server)
        for _ in range(1000):
            add_schedule(server, {"every": "1h"})
        measurements = measure_scheduler(server)
    rows = [("Lateness among 1,000", "ms", 1000), ("Idle CPU with 1,000", "%", 1)]
    for (label, unit, limit), measured, baseline in zip(rows, measurements, baselines, strict=True):
        yield Row(
            label,
            measured,
            unit,
            at_most=limit,
            baseline=f"{format_value(baseline, unit)}: with none",
        )


def add_schedule(server, timing):
    return server.post("/api/projects/shop/schedules", agent="BOSS", prompt="Go", **timing)


def measure_scheduler(server):
    cpu_before = sum(server.process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    cpu_fraction = (sum(server.process.cpu_times()[:2]) - cpu_before) / IDLE_SECONDS
    with server.open_events() as events:
        schedule = add_schedule(server, {"in": "1s"})
        task = events.read_until(type="task", schedule=schedule["id"])
    server.post(f"/api/tasks/{task['id']}/stop")
    return (task["at"] - schedule["next"]) * 1000, cpu_fraction * 100
