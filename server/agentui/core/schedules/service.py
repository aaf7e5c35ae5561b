"""Stores the schedules and the global switch, and implements the user's operations on them."""

import secrets
import time
from functools import partial
from typing import NamedTuple

from agentui.core.schedules import recurrence
from agentui.core.state.conversations import ConversationService
from agentui.project.model import Agent, Project
from agentui.protocol.errors import Conflict, NotFound
from agentui.protocol.events import ScheduleChanged, SchedulerChanged, Timing
from agentui.protocol.records import Schedule, to_event
from agentui.protocol.text import summarize_line, validate_message
from agentui.store import schedules as stored
from agentui.store.store import Store
from agentui.system.callbacks import Signal
from agentui.system.timers import Timers

MAX_DONE = 50  # finished schedules that stay listed
# Seconds before what a stopped server missed. The command that started this one may be a `pause`.
GRACE = 3.0


class _MovedRun(NamedTuple):
    """A next run that was brought forward because the clock had been set back."""

    original: float
    moved: float
    clock_before: float  # a time that the clock had reached before it was set back


class ScheduleService:
    def __init__(self, store: Store, conversations: ConversationService, timers: Timers) -> None:
        self._store, self._conversations, self._timers = store, conversations, timers
        self.by_id: dict[str, Schedule] = {}
        self.enabled: bool = store.get_setting("scheduler", bool) is not False
        self.schedule_due = Signal[Schedule]()
        self.timer_reset = Signal[Schedule]()  # what its last due time started is obsolete
        self._moved_runs: dict[str, _MovedRun] = {}  # by schedule
        self._started = False

    async def load(self) -> None:
        """Call before recovery, which ends runs whose schedules must be notified."""
        self.by_id = {
            stored_schedule.id: stored_schedule
            for stored_schedule in await stored.list_schedules(self._store.database)
        }
        for schedule in self.by_id.values():
            schedule.when = recurrence.describe_timing(
                schedule.timing
            )  # a stored description may be outdated

    def start(self) -> None:
        self._started = True
        now = time.time()
        for schedule in self.by_id.values():
            self._recompute_next(schedule)
            self.set_timer(schedule, now + GRACE if (schedule.next or 0) <= now else None)

    @property
    def has_active_schedules(self) -> bool:
        return self.enabled and any(
            stored_schedule.state == "active" for stored_schedule in self.by_id.values()
        )

    def list_schedules(self, project: str | None = None) -> list[Schedule]:
        return [schedule for schedule in self.by_id.values() if project in (None, schedule.project)]

    def get_schedule(self, id: str) -> Schedule:
        if id not in self.by_id:
            raise NotFound(f"There is no schedule {id[:80]!r}.")
        return self.by_id[id]

    def require_enabled(self) -> None:
        if not self.enabled:
            raise Conflict("Schedules are switched off. Switch them on with `agentui schedule on`.")

    def draft_schedule(self, project: Project, agent: Agent, prompt: str, when: Timing) -> Schedule:
        """Returns a validated schedule for `add_schedule`."""
        self.require_enabled()
        validate_message(prompt)
        schedule = Schedule(
            id=secrets.token_hex(4),
            project=project.slug,
            agent=agent.id,
            root=str(project.root),
            prompt=prompt,
            title=summarize_line(prompt),
            timing=when,
            when=recurrence.describe_timing(when),
            run_budget=recurrence.MAX_LOOP,
        )
        if when.goal:
            schedule.continues = self._conversations.get_default_id(project.slug, agent.id)
        return schedule

    def add_schedule(self, schedule: Schedule) -> Schedule:
        self.require_enabled()
        schedule.created = time.time()
        schedule.next = recurrence.get_next_run_time(schedule.timing, schedule.created)
        self.by_id[schedule.id] = schedule
        self.save_schedule(schedule)
        return schedule

    def set_enabled(self, enabled: bool) -> None:
        self.enabled = enabled
        self._store.set_setting("scheduler", enabled)
        self._store.append_event(SchedulerChanged(enabled=enabled))
        for schedule in self.by_id.values():
            self._recompute_next(schedule)
            self.set_timer(schedule)

    def pause_schedule(self, schedule: Schedule, notice: str | None = None) -> None:
        require_unfinished(schedule)
        schedule.state, schedule.note = "paused", notice
        self.save_schedule(schedule, notice)

    def resume_schedule(self, schedule: Schedule) -> None:
        """A repeating schedule does not catch up on runs missed while it was paused."""
        require_unfinished(schedule)
        if schedule.state == "paused":
            if schedule.next and schedule.next < time.time() and not schedule.timing.delay:
                schedule.next = recurrence.get_next_run_time(schedule.timing, time.time())
            self._recompute_next(schedule)
            schedule.state, schedule.note, schedule.failures = "active", None, 0
            self.save_schedule(schedule)

    def finish_schedule(
        self, schedule: Schedule, note: str | None, *, gave_up: bool = False
    ) -> None:
        schedule.state, schedule.next, schedule.note = "done", None, note
        self.save_schedule(schedule, note if gave_up else None)
        done = [
            stored_schedule
            for stored_schedule in self.by_id.values()
            if stored_schedule.state == "done"
        ]
        for old in sorted(done, key=lambda stored_schedule: stored_schedule.seq)[:-MAX_DONE]:
            self.delete_schedule(old)

    def delete_schedule(self, schedule: Schedule) -> None:
        schedule.state, schedule.next = "deleted", None
        del self.by_id[schedule.id]
        self.save_schedule(schedule)

    def save_schedule(self, schedule: Schedule, notice: str | None = None) -> None:
        event = to_event(ScheduleChanged, schedule, notice=notice)
        self._store.append_event(event)
        schedule.seq, schedule.at = event.seq, event.at
        stored.save_schedule(self._store, schedule)
        self.set_timer(schedule)

    def set_timer(self, schedule: Schedule, later: float | None = None) -> None:
        self.timer_reset.emit(schedule)
        key = ("schedule", schedule.id)
        if self._started and self.enabled and schedule.state == "active" and schedule.next:
            self._timers.call_at(
                key, later or schedule.next, partial(self.schedule_due.emit, schedule)
            )
        else:
            self._timers.cancel(key)

    def handle_clock_jump(self, seconds: float) -> None:
        if seconds < 0:
            for schedule in self.by_id.values():
                self._recompute_next(schedule)
        else:
            self._restore_moved_runs()

    def _restore_moved_runs(self) -> None:
        """If the earlier time was the wrong one, its correction must not start a run early."""
        for id, run in list(self._moved_runs.items()):
            if time.time() >= run.clock_before:
                del self._moved_runs[id]
                if (schedule := self.by_id.get(id)) and schedule.next == run.moved:
                    schedule.next = run.original
                    self.save_schedule(schedule)

    def _recompute_next(self, schedule: Schedule) -> None:
        """Bring forward a run whose time was computed while the clock was ahead."""
        if scheduled := schedule.next:
            schedule.next = recurrence.recompute_next(schedule.timing, scheduled, time.time())
            if schedule.next != scheduled:
                self._moved_runs[schedule.id] = _MovedRun(scheduled, schedule.next, schedule.at)
                self.save_schedule(schedule)


def require_unfinished(schedule: Schedule) -> None:
    if schedule.state == "done":
        raise Conflict("That schedule has finished. Make a new one.")
