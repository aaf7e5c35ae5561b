"""The server with a million events, and with 1,000 agents, each against a new one with five.

The history is one real run of the demo engine, copied until the log has a million events.
"""

import json
import re
import sqlite3
import statistics
import time
from contextlib import closing

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import measure_median, run_chat
from tests.support.server import Server
from tests.support.waiting import wait_until

EVENT_COUNT = 1_000_000
PROJECT_FILE = ".agentui/project.yaml"
PROJECT_API_PATH = "/api/projects/shop"


def build_project_files(agent_count):
    """Build leads with up to 20 workers each, and a directory per agent, as `+ agent` does."""
    names = ["BOSS", *(f"A{index}" for index in range(1, agent_count))]
    lines = ["agents:"]
    for index, name in enumerate(names):
        lines += [f"  - id: {name}", f"    role: Does part {index}", "    model: demo"]
        lines += [f"    system_prompt_file: {name}/AGENT.md"]
        lines += [f"    parents: [{names[max(0, index - 1) // 20]}]"] if index else []
    return {PROJECT_FILE: "\n".join(lines) + "\n"} | {
        f"{name}/AGENT.md": f"Be {name}." for name in names
    }


def run(directory):
    def build_server(name, agent_count):
        return Server(
            directory / name, {"HOME": str(directory)}, {"shop": build_project_files(agent_count)}
        )

    with build_server("small", 5) as small, build_server("old", 5) as old:
        for server in (small, old):
            run_chat(server, "BOSS", "Check the pantry")
        old.stop()
        inflate_history(old.home / "agentui.db")
        old.start()
        yield from compare_servers("A million events", old, small, measure_history)
        with build_server("wide", 1000) as wide:
            yield from compare_servers("1,000 agents", wide, small, measure_roster)


def compare_servers(scenario, large, small, measure):
    for (label, unit, value), (_, _, baseline) in zip(measure(large), measure(small), strict=True):
        yield Row(
            f"{scenario}: {label}",
            value,
            unit,
            baseline=f"{format_value(baseline, unit)}: five, and new",
        )


def measure_history(server):
    yield "launch", "s", measure_launch(server)
    yield "memory", "MB", server.process.memory_info().rss / 1e6
    [latest_run] = server.get(f"{PROJECT_API_PATH}/runs", limit=1)
    for label, path in {
        "the graph": PROJECT_API_PATH,
        "a chat's page": f"/api/conversations/{latest_run['conversation']}?limit=10",
        "messages": f"{PROJECT_API_PATH}/agents/BOSS/messages?limit=3",
        "the latest run": f"{PROJECT_API_PATH}/runs?limit=1",
        "a timeline": f"/api/runs/{latest_run['id']}/timeline",
        "usage": "/api/usage",
        "metrics": "/metrics",
    }.items():
        yield label, "ms", measure_median(lambda path=path: server.api.get(path).raise_for_status())
    yield "a message's first delta", "ms", measure_first_delta(server, "A1")


def measure_roster(server):
    yield "launch", "s", measure_launch(server)
    yield "memory", "MB", server.process.memory_info().rss / 1e6
    yield "threads", "", server.process.num_threads()
    yield "the graph", "ms", measure_median(lambda: server.get(PROJECT_API_PATH))
    yield "a message's first delta", "ms", measure_first_delta(server, "A1")
    counter = iter(range(100))

    def add_agent():
        server.post(
            f"{PROJECT_API_PATH}/agents", id=f"N{next(counter)}", model="demo", parents=["BOSS"]
        )

    def save_project_file():
        role, file = f"Leads {next(counter)}", server.root / PROJECT_FILE
        with server.open_events() as events:
            file.write_text(re.sub("role: .*", f"role: {role}", file.read_text(), count=1))
            events.read_until(type="project")
        wait_until(lambda: server.get(PROJECT_API_PATH)["agents"][0]["role"] == role)

    yield "adding an agent", "ms", measure_median(add_agent, 3)
    yield "a saved file shows", "ms", measure_median(save_project_file, 3)
    yield (
        "agentui agents",
        "ms",
        measure_median(lambda: server.run_cli("agents").check_returncode(), 3),
    )


def measure_launch(server):
    server.stop()
    start = time.perf_counter()
    server.start().get("/health")
    return time.perf_counter() - start


def measure_first_delta(server, agent):
    durations = []
    with server.open_events() as events:
        for _ in range(3):
            start = time.perf_counter()
            task = server.send_message(agent, "Go")
            events.read_until(type="delta", task=task["id"])
            durations.append((time.perf_counter() - start) * 1000)
            server.post(f"/api/tasks/{task['id']}/stop")
            server.wait_for_task(task)
    return statistics.median(durations)


def inflate_history(database_path):
    """Append copies of the stored run to the same conversations, up to EVENT_COUNT events."""
    with closing(sqlite3.connect(database_path)) as database, database:
        [(event_count, last_seq)] = database.execute("SELECT count(*), max(seq) FROM events")
        copies = json.dumps(list(range(1, EVENT_COUNT // event_count + 1)))
        database.execute("CREATE TEMP TABLE one AS SELECT * FROM events")
        database.execute(
            """INSERT INTO events SELECT seq + value * ?2, one.type, run || value, chat,
               place + value * ?2, data FROM json_each(?1), one ORDER BY 1""",
            (copies, last_seq),
        )
        database.execute(
            """INSERT INTO tasks SELECT tasks.id || value, project, run || value,
               tasks.parent || value, position + value * ?2, 0, event, data
               FROM json_each(?1), tasks""",
            (copies, last_seq),
        )
