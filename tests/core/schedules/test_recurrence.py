"""Cron steps and the server's time zone."""

import os
import subprocess
import sys
import time
from importlib import resources

import pytest

from agentui.core.schedules import recurrence
from agentui.protocol.errors import Invalid
from agentui.protocol.events import Timing

JANUARY, JULY = 1799366400, 1815004800  # in 2027
TOKYO = resources.files("tzdata") / "zoneinfo/Asia/Tokyo"


@pytest.mark.parametrize(
    ("line", "interval"),
    [
        ("*/90 * * * *", "90m"),
        ("0 */36 * * *", "36h"),
        ("*/45 * * * *", "45m"),
        ("0 */5 * * *", "5h"),
        ("0-59/45 * * * *", "45m"),
        ("0 0-23/5 * * *", "5h"),
        ("30,0/90 * * * *", "90m"),
        ("0 9-17/12 * * *", "12h"),
        ("0 0 */45 * *", "45d"),
        ("0 0 1 */24 *", "720d"),
        ("0 9 * * */14", "14d"),
        ("0 9 * * MON/14", "14d"),
    ],
)
def test_a_step_that_is_no_interval_is_refused_with_the_interval_to_write(line, interval):
    with pytest.raises(Invalid, match=f"`every` with {interval} "):
        recurrence.parse_timing({"cron": line})


@pytest.mark.parametrize(
    ("line", "description"),
    [
        ("*/15 * * * *", "Every 15th minute"),
        ("*/60 */24 * * *", "Every 60th minute past every 24th hour"),
        ("0 9-17/3 * * *", "every third hour from 9 through 17"),
        ("0 0 */2 * *", "and every second day of month from 3 through 31"),
        ("0 0 */2 * 1", "through 31 if it's on Monday"),
        ("0 0 1 */5 *", "January, June, and November"),
        ("0 0 1 JAN-DEC/5 *", "January, June, and November"),
        ("0 0 * JUL/2 *", "from July through December"),
        ("0 0 * * */3", "Sunday, Wednesday, and Saturday"),
    ],
)
def test_an_accepted_step_is_described_as_it_runs(line, description):
    assert description in recurrence.describe_timing(recurrence.parse_timing({"cron": line}))


@pytest.mark.parametrize(
    ("line", "description"),
    [("*/90 * * * *", "At the start of every hour"), ("0 */36 * * *", "At 00:00 every day")],
)
async def test_a_stored_step_still_loads_and_is_described_as_it_runs(team, line, description):
    schedules, project = team.app.schedules, team.app.catalog.get_project("shop")
    stored = Timing(cron=line, timezone="UTC")
    schedule = schedules.draft_schedule(project, project.get_agent("BOSS"), "Go", stored)
    schedule.when = "Every 90th minute or 36th hour (UTC)"
    schedules.add_schedule(schedule)
    await team.restart()
    loaded = team.app.schedules.get_schedule(schedule.id)
    assert (loaded.state, loaded.timing, loaded.next) == ("active", stored, schedule.next)
    assert loaded.when == f"{description} (UTC)"


@pytest.mark.parametrize("now", [JANUARY, JULY])
@pytest.mark.parametrize(
    "setting",
    [
        "JST-9",
        "UTC+2",
        "<+0545>-5:45",
        "CET-1CEST,M3.5.0,M10.5.0/3",
        "AEST-10AEDT,M10.1.0,M4.1.0/3",
        "EST5EDT",
        ":Asia/Tokyo",
        ":{copy}",
        "{copy}",
        "",
    ],
)
def test_the_default_zone_is_the_one_that_libc_reads_from_tz(monkeypatch, tmp_path, setting, now):
    (copy := tmp_path / "localtime").write_bytes(TOKYO.read_bytes())
    monkeypatch.setenv("TZ", setting.format(copy=copy))
    next_run = recurrence.get_next_run_time(recurrence.parse_timing({"cron": "0 9 * * *"}), now)
    script = f"import time; print(time.strftime('%H:%M', time.localtime({next_run})))"
    output = subprocess.check_output([sys.executable, "-Sc", script], env=os.environ, text=True)
    assert output == "09:00\n"


def test_a_stored_posix_zone_does_not_depend_on_the_environment(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    stored = recurrence.parse_timing({"cron": "0 9 * * *"})
    monkeypatch.setenv("TZ", "UTC")
    assert time.gmtime(recurrence.get_next_run_time(stored, JANUARY)).tm_hour == 0
    assert recurrence.parse_timing({"cron": "0 9 * * *", "timezone": stored.timezone}) == stored


@pytest.mark.parametrize("setting", ["Mars/Olympus", ":/no/such/file", "CET-1CEST"])
def test_an_unreadable_tz_is_refused_by_name(monkeypatch, setting):
    monkeypatch.setenv("TZ", setting)
    with pytest.raises(Invalid, match=setting.removeprefix(":")):
        recurrence.parse_timing({"cron": "0 9 * * *"})
