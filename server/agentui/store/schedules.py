"""Schedules, and the latest runs of each."""

from agentui.protocol.codec import decode, encode
from agentui.protocol.records import Schedule, ScheduleRun
from agentui.store.database import Database
from agentui.store.store import Store

MAX_STORED_RUNS = 50  # runs of one schedule

TRIM_RUNS_SQL = """
    DELETE FROM schedule_runs WHERE id IN
    (SELECT id FROM schedule_runs WHERE schedule = ? ORDER BY at DESC LIMIT -1 OFFSET ?)
"""


def save_schedule(store: Store, schedule: Schedule) -> None:
    if schedule.state == "deleted":
        store.execute("DELETE FROM schedules WHERE id = ?", schedule.id)
        store.execute(TRIM_RUNS_SQL, schedule.id, 0)
    else:
        row = (schedule.id, schedule.created, encode(schedule))
        store.execute("INSERT OR REPLACE INTO schedules VALUES (?, ?, ?)", *row)


def save_run(store: Store, schedule: str, run: ScheduleRun) -> None:
    row = (run.id, schedule, run.at, encode(run))
    store.execute("INSERT OR REPLACE INTO schedule_runs VALUES (?, ?, ?, ?)", *row)
    store.execute(TRIM_RUNS_SQL, schedule, MAX_STORED_RUNS)


async def list_schedules(database: Database) -> list[Schedule]:
    rows = await database.fetch_rows("SELECT data FROM schedules ORDER BY created")
    return [decode(Schedule, row[0]) for row in rows]


async def list_runs(database: Database, schedule: str) -> list[ScheduleRun]:
    sql = "SELECT data FROM schedule_runs WHERE schedule = ? ORDER BY at DESC"
    return [decode(ScheduleRun, row[0]) for row in await database.fetch_rows(sql, schedule)]
