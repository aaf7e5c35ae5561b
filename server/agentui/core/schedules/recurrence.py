"""Parses a schedule's timing options, and computes its run times."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

lazy import cronsim

from agentui.core.schedules import cron_steps, time_zones
from agentui.protocol import durations
from agentui.protocol.errors import Invalid
from agentui.protocol.events import Timing

MIN_INTERVAL = 300  # seconds between two runs
MAX_INTERVAL = 100 * 365 * 86400
MAX_LOOP = 48  # runs of a goal loop, or of an agent's own schedule
LATE = 60  # seconds; after a later start, an interval counts from that start
REPEAT_WINDOW = 3 * 3600  # seconds; a clock set back by less does not repeat the last cron run
CRON_EXAMPLE = "`0 9 * * 1-5` is 09:00 on weekdays"
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def parse_timing(options: dict[str, str]) -> Timing:
    """From the keys `every`, `in` or `cron`, and `timezone`, `until` and `max`."""
    if len(options.keys() & {"every", "in", "cron"}) != 1:
        raise Invalid("Give one of `every` (30m), `in` (2h) and `cron` (0 9 * * 1-5).")
    goal, count = "until" in options, options.get("max", "")
    if goal and options["until"].casefold() != "goal":
        raise Invalid("`until` can only be `goal`.")
    if "max" in options and not (count.isdecimal() and len(count) < 10 and int(count)):
        raise Invalid("`max` must be a number of runs, such as 8.")
    max_runs = int(count) if count else MAX_LOOP if goal else None
    if goal and max_runs and max_runs > MAX_LOOP:
        raise Invalid(f"A goal loop has {MAX_LOOP} runs at most. Lower `max`.")
    zone = (
        time_zones.resolve_name(options.get("timezone"))
        if options.keys() & {"cron", "timezone"}
        else None
    )
    if "in" in options:
        if max_runs not in (None, 1):
            raise Invalid("`in` runs once. To repeat, use `every`, such as 30m.")
        return Timing(delay=_parse_seconds("in", options["in"]), timezone=zone, max=1)
    if "cron" in options:
        return Timing(cron=_parse_cron(options["cron"]), timezone=zone, goal=goal, max=max_runs)
    if (every := _parse_seconds("every", options["every"])) < MIN_INTERVAL:
        raise Invalid("`every` must be five minutes at least, such as 5m or 2h.")
    return Timing(every=every, timezone=zone, goal=goal, max=max_runs)


def _parse_seconds(name: str, text: str) -> float:
    try:
        seconds = durations.parse_duration(text)
    except ValueError as error:
        raise Invalid(f"`{name}` {error}, not {text[:80]!r}.") from None
    if seconds > MAX_INTERVAL:
        raise Invalid(f"`{name}` must be under 100 years, such as 30d.")
    return seconds


def _parse_cron(text: str) -> str:
    line = NICKNAMES.get(text.casefold()) or " ".join(text.split())
    try:
        if line.count(" ") != 4 or len(line) > 200:
            raise cronsim.CronSimError("It needs five short fields")
        parsed = cronsim.CronSim(line, datetime.now(UTC))
        if next(parsed, None) is None:
            raise cronsim.CronSimError("That day never comes")
    except cronsim.CronSimError as error:
        raise Invalid(f"{line[:80]!r} is not a cron line. {error}. {CRON_EXAMPLE}.") from None
    cron_steps.check_steps(line)
    day = sorted(hour * 3600 + minute * 60 for hour in parsed.hours for minute in parsed.minutes)
    if any(later - earlier < MIN_INTERVAL for earlier, later in pairwise([*day, day[0] + 86400])):
        raise Invalid(f"Runs must be five minutes apart at least. {CRON_EXAMPLE}.")
    return line


def get_next_run_time(timing: Timing, now: float, due: float | None = None) -> float | None:
    """Returns the next run time. `due` is the scheduled time of the run that starts now."""
    if timing.cron:
        times = cronsim.CronSim(timing.cron, to_local_time(timing, now))
        # In the hour that repeats when clocks go back, cronsim may give a time that has passed.
        return next(
            (run_time.timestamp() for run_time in times if run_time.timestamp() > now), None
        )
    start = due if due and now - due < LATE else now
    return start + (timing.every or timing.delay or 0)


def recompute_next(timing: Timing, scheduled: float, now: float) -> float:
    """The next run's time. It is before `scheduled` if the clock has been set back since."""
    earliest = get_next_run_time(timing, now)
    if earliest is None or earliest >= scheduled:
        return scheduled
    is_last_run = timing.cron and get_next_run_time(timing, earliest) == scheduled
    return scheduled if is_last_run and earliest - now < REPEAT_WINDOW else earliest


def iter_upcoming_runs(
    timing: Timing, when: float | None, now: float, runs: int = 0
) -> Iterator[datetime]:
    for _ in range(min(5, timing.max - runs) if timing.max else 5):
        if when is not None:
            yield to_local_time(timing, when).replace(microsecond=0)
            when = get_next_run_time(timing, max(when, now))


def to_local_time(timing: Timing, when: float) -> datetime:
    zone = time_zones.load_zone(timing.timezone) if timing.timezone else None
    return datetime.fromtimestamp(when, UTC).astimezone(zone)


def describe_timing(timing: Timing) -> str:
    if timing.delay:
        return f"Once, after {format_duration(timing.delay)}"
    how = f"Every {format_duration(timing.every or 0)}"
    if timing.cron:
        how = f"{cron_steps.describe_line(timing.cron)} ({timing.timezone})"
    how += " until its goal is met" if timing.goal else ""
    return f"{how}, {timing.max} run{'s' * (timing.max > 1)} at most" if timing.max else how


def format_duration(seconds: float) -> str:
    parts, left = [], round(seconds)
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] if count else []
    return "".join(parts) or "0s"
