"""The timer service: keyed timers on the wall clock and on awake time, and clock jump reports.

The monotonic clock, which asyncio uses, stops during system sleep and ignores changes to the wall
clock. While any timer is set the two are compared, and a change in their difference is a jump.
Sleep is therefore a forward jump.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

lazy from apscheduler.jobstores.base import JobLookupError
lazy from apscheduler.schedulers.asyncio import AsyncIOScheduler
lazy from apscheduler.triggers.date import DateTrigger

from agentui.system.callbacks import Signal

POLL_INTERVAL = 5.0  # seconds between comparisons of the clocks
MIN_JUMP = 1.0  # seconds

Callback = Callable[[], object]


def get_boot_time() -> float:
    """Seconds on a clock that counts system sleep, and that cannot be set."""
    # On macOS, which has no CLOCK_BOOTTIME, CLOCK_MONOTONIC counts sleep.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Timers:
    """Setting a timer replaces the one with the same key. Callbacks run later, on the event loop.

    `save_checkpoint` stores a wall-clock time for the next process to pass to `resume`.
    """

    def __init__(self, save_checkpoint: Callable[[float], None]) -> None:
        self.clock_jumped = Signal[float]()  # in seconds; negative is back
        self._save_checkpoint = save_checkpoint
        self._loop = asyncio.get_running_loop()
        self._scheduler: Any = None  # APScheduler, imported with the first wall-clock timer
        self._jobs: dict[Hashable, Any] = {}
        self._timeouts: dict[Hashable, asyncio.TimerHandle] = {}
        self._poll_handle: asyncio.TimerHandle | None = None
        self._clock_offset = 0.0
        self._closed = False

    def resume(self, checkpoint: float | None) -> None:
        """Report the time since the previous process's last `checkpoint` as a jump."""
        self._report_jump(time.time() - checkpoint if checkpoint else 0)

    def call_at(self, key: Hashable, timestamp: float, callback: Callback) -> None:
        """Call `callback` once the wall clock has reached `timestamp`, or on waking after it."""

        async def fire() -> None:  # APScheduler would run a plain function in a thread
            if self._jobs.get(key) is job:
                del self._jobs[key]
                callback()

        if not self._prepare_timer(key):
            return
        if self._scheduler is None:
            defaults = {"misfire_grace_time": None, "coalesce": True}
            self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults=defaults)
            self._scheduler.start()
        trigger = DateTrigger(datetime.fromtimestamp(timestamp, UTC), UTC)
        job = self._jobs[key] = self._scheduler.add_job(fire, trigger)

    def call_after(self, key: Hashable, seconds: float, callback: Callback) -> None:
        """Call `callback` after `seconds` of awake time. Sleep and clock jumps do not count."""

        def fire() -> None:
            del self._timeouts[key]
            callback()

        if self._prepare_timer(key):
            self._timeouts[key] = self._loop.call_later(seconds, fire)

    def is_set(self, key: Hashable) -> bool:
        return key in self._jobs or key in self._timeouts

    def adjust_deadline(self, key: Hashable, deadline: float, jump: float) -> float:
        """After `jump`, the new value of the stored wall-clock `deadline` of a `call_after`."""
        if handle := self._timeouts.get(key):
            return time.time() + handle.when() - self._loop.time()
        return deadline + jump

    def cancel(self, key: Hashable) -> None:
        if handle := self._timeouts.pop(key, None):
            handle.cancel()
        if job := self._jobs.pop(key, None):
            with suppress(JobLookupError):  # already submitted; `fire` sees that it is cancelled
                job.remove()

    def close(self) -> None:
        self._closed = True
        for key in [*self._jobs, *self._timeouts]:
            self.cancel(key)
        if self._poll_handle:
            self._poll_handle.cancel()
        if self._scheduler:
            self._scheduler.pause()

    def _prepare_timer(self, key: Hashable) -> bool:
        """Cancel the timer with `key`, and start polling. False if the service is closed."""
        if self._closed:
            return False
        self.cancel(key)
        if self._poll_handle is None:
            self._clock_offset = time.time() - self._loop.time()
            self._poll_handle = self._loop.call_later(POLL_INTERVAL, self._poll)
        if abs(self._measure_jump()) < MIN_JUMP:  # or a restart would miss the unreported jump
            self._save_checkpoint(time.time())
        return True

    def _measure_jump(self) -> float:
        return time.time() - self._loop.time() - self._clock_offset

    def _poll(self) -> None:
        self._poll_handle = self._loop.call_later(POLL_INTERVAL, self._poll)
        if abs(jump := self._measure_jump()) >= MIN_JUMP:
            self._clock_offset += jump
            self._report_jump(jump)
        elif self._timeouts:
            self._save_checkpoint(time.time())
        if self._jobs:
            self._scheduler.wakeup()  # its own wait is on the monotonic clock
        if not (self._jobs or self._timeouts):
            self._poll_handle.cancel()
            self._poll_handle = None

    def _report_jump(self, seconds: float) -> None:
        self.clock_jumped.emit(seconds)
        self._save_checkpoint(time.time())
