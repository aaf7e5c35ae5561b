"""Terminal command overhead: `--help`, `run` on a live server, `status` with a long history."""

import sqlite3
import statistics
import subprocess
import sys
from contextlib import closing

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import measure_median, run_chat
from tests.support import claude
from tests.support.anthropic import ModelServer
from tests.support.server import Server

COPY_TASKS_SQL = """
    WITH RECURSIVE n (i) AS (SELECT ? UNION ALL SELECT i + 1 FROM n WHERE i < ?),
        one AS MATERIALIZED (SELECT * FROM tasks LIMIT 1)
    INSERT INTO tasks (id, project, run, position, unfinished, event, data)
    SELECT 'old' || i, project, 'old' || i, -i, 0, event, data FROM n, one
"""


def run(directory):
    with ModelServer() as model:
        env = claude.build_environment(directory / "home", model)
        with Server(directory, env, {"shop": "agents: [{id: BOSS}]"}) as server:

            def time_command(*arguments, target=server, repeat_count=9):
                return measure_median(
                    lambda: target.run_cli(*arguments).check_returncode(), repeat_count
                )

            python_ms = measure_median(
                lambda: subprocess.run([sys.executable, "-c", ""], check=True)
            )
            baseline = f"{format_value(python_ms, 'ms')}: Python alone"
            yield Row("--help", time_command("--help"), "ms", at_most=150, baseline=baseline)

            task_ms = measure_median(lambda: run_chat(server, "BOSS", "Hi"))
            baseline = f"{format_value(task_ms, 'ms')}: the task over HTTP"
            yield Row(
                "run adds",
                time_command("run", "Hi") - task_ms,
                "ms",
                at_most=250,
                baseline=baseline,
            )

            with Server(directory / "old", env, {"shop": "agents: [{id: BOSS}]"}) as old:
                run_chat(old, "BOSS", "Hi")
                _insert_task_copies(server, 100)
                _insert_task_copies(old, 100_000)
                # Interleaved, so that background load affects both servers equally.
                sample_pairs = [
                    [
                        time_command("status", target=target, repeat_count=1)
                        for target in (server, old)
                    ]
                    for _ in range(9)
                ]
    small_history_ms, large_history_ms = map(statistics.median, zip(*sample_pairs, strict=True))
    baseline = (
        f"{format_value(small_history_ms, 'ms')}: with 100, to which a tenth is added for noise"
    )
    yield Row(
        "status with 100,000 tasks",
        large_history_ms,
        "ms",
        at_most=small_history_ms * 1.1,
        baseline=baseline,
    )


def _insert_task_copies(server, total_count):
    with closing(sqlite3.connect(server.home / "agentui.db")) as database, database:
        [task_count] = database.execute("SELECT count(*) FROM tasks").fetchone()
        database.execute(COPY_TASKS_SQL, (task_count + 1, total_count))
