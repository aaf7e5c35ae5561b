"""A 20-task plan of uneven durations, on the real CLI, with no worker started beforehand.

The model delays each reply by the task's duration. The baseline is the same plan with no `after`:
BOSS dispatches each wave once the last has ended.
"""

import random
import re
import time
from functools import cache

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import build_team_yaml, run_chat
from tests.support import claude
from tests.support.anthropic import ModelServer, Reply, Text
from tests.support.server import Server

WAVE_COUNT, TASKS_PER_WAVE = 5, 4
_random = random.Random(6)
WAVES = [[f"T{wave}{index}" for index in range(TASKS_PER_WAVE)] for wave in range(WAVE_COUNT)]
TASK_SECONDS = {name: _random.uniform(0.5, 6) for names in WAVES for name in names}
DEPENDENCIES = {
    name: _random.sample(WAVES[wave - 1], _random.choice([1, 1, 2])) if wave else []
    for wave, names in enumerate(WAVES)
    for name in names
}


@cache
def compute_earliest_finish(name):
    return TASK_SECONDS[name] + max(map(compute_earliest_finish, DEPENDENCIES[name]), default=0)


def format_dispatch(name, after=()):
    after_attribute = f' after="{",".join(after)}"' if after else ""
    return f'<dispatch agent="{name}" id="{name}"{after_attribute}>Build {name}</dispatch>\n'


def time_run(directory, boss_replies):
    """Return the duration in seconds of a run in which BOSS sends `boss_replies` in order."""
    remaining_replies = iter([*boss_replies, "Done"])

    def respond(request):
        if task := re.search(r"Build (T\d+)", request.last_user_text):
            time.sleep(TASK_SECONDS[task[1]])
            return Reply(Text("Built"))
        return Reply(Text(next(remaining_replies), chunk=200))

    with ModelServer(respond) as model:
        env = claude.build_environment(directory / "home", model)
        with Server(directory, env, {"shop": build_team_yaml(TASK_SECONDS)}) as server:
            model.push(Reply(Text("Hello")))
            run_chat(server, "BOSS", "Hello")
            start = time.perf_counter()
            run_chat(server, "BOSS", "Ship it")
            assert len(model.main_requests) == 1 + len(TASK_SECONDS) + len(boss_replies) + 1
            return time.perf_counter() - start


def run(directory):
    critical_path_seconds = max(map(compute_earliest_finish, TASK_SECONDS))
    plan_seconds = time_run(
        directory / "plan",
        ["".join(format_dispatch(name, DEPENDENCIES[name]) for name in TASK_SECONDS)],
    )
    waves_seconds = time_run(
        directory / "waves", ["".join(map(format_dispatch, names)) for names in WAVES]
    )
    yield Row(
        "The plan",
        plan_seconds,
        "s",
        baseline=f"{format_value(critical_path_seconds, 's')}: its critical path",
    )
    baseline = f"{format_value(waves_seconds / critical_path_seconds, 'x')}: in waves"
    yield Row(
        "Against the critical path",
        plan_seconds / critical_path_seconds,
        "x",
        at_most=1.1,
        baseline=baseline,
    )
