"""Sends chat requests to the server, and measures elapsed time and CPU time."""

import json
import statistics
import time

from tests.support.server import EventStream


def build_team_yaml(workers):
    """Return a `project.yaml` with BOSS as the parent of each of `workers`."""
    agents = [{"id": name, "role": "Works", "parents": ["BOSS"]} for name in workers]
    return json.dumps({"agents": [{"id": "BOSS"}, *agents]})


def run_chat(server, agent, message):
    """Send `message` over HTTP, assert that every task succeeds, and return the run's events."""
    with server.api.stream(
        "POST",
        f"{server.get_agent_path(agent)}/chat",
        json={"message": message},
        headers={"Accept": "text/event-stream"},
        timeout=600,
    ) as response:
        events = list(EventStream(response))
    final_task_events = {event["id"]: event for event in events if event["type"] == "task"}
    assert {task["state"] for task in final_task_events.values()} == {"ok"}, final_task_events
    return events


def get_cpu_seconds(process):
    """Return the CPU time of `process` and its threads, excluding child processes."""
    cpu_times = process.cpu_times()
    return cpu_times.user + cpu_times.system


def measure_median(function, repeat_count=9):
    """Return the median duration of `function` in milliseconds."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        durations.append((time.perf_counter() - start) * 1000)
    return statistics.median(durations)
