"""The coordinator's overhead in one large run, with engines that respond immediately."""

import asyncio
import json
import time

from agentui.protocol.events import Delta
from agentui.protocol.turns import Accepted, TurnOutcome
from benchmarks.support.rows import Row, format_value
from tests.support.fake_engine import AppHarness, format_dispatch

WORKERS = [f"W{index}" for index in range(20)]
AGENTS = [{"id": "BOSS"}, *({"id": name, "parents": ["BOSS"]} for name in WORKERS)]


async def measure_task_cost(directory, task_count, chained=False):
    """Return the CPU time per task in milliseconds, including database writes."""
    plan = [
        format_dispatch(
            WORKERS[index % len(WORKERS)],
            id=index,
            **{"after": index - 7} if chained and index >= 7 else {},
        )
        for index in range(task_count)
    ]

    async def run_turn(request, inbox, emit):
        emit(Accepted("session"))
        is_first_turn = request.launch.agent == "BOSS" and not request.launch.session
        for text in plan if is_first_turn else ["Done"]:
            emit(Delta(text=text))
        return TurnOutcome("ok")

    directory.mkdir()
    async with AppHarness(
        directory, json.dumps({"max_tasks": task_count + 1, "agents": AGENTS})
    ) as harness:
        harness.engines.fake_engines["claude"].run_turn = run_turn
        run_ended = asyncio.Event()
        harness.app.state_machine.run_ended.connect(lambda task: run_ended.set())
        start = time.process_time()
        run = harness.submit_task("BOSS")
        await run_ended.wait()
        await harness.app.store.commit()
        cpu_seconds = time.process_time() - start
        assert await harness.list_states(run) == ["ok"] * (task_count + 1)
    return cpu_seconds * 1000 / task_count


def run(directory):
    for label, chained in ("all at once", False), ("in chains", True):
        small, large = (
            asyncio.run(measure_task_cost(directory / f"{label}{task_count}", task_count, chained))
            for task_count in (100, 1000)
        )
        baseline = f"{format_value(small, 'ms')}: in a run of 100"
        yield Row(
            f"CPU for each of 1,000 tasks, {label}", large, "ms", at_most=5, baseline=baseline
        )
