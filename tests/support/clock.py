"""Moves the clocks of the process in which an `AppHarness` runs."""

import asyncio
import time
from datetime import datetime

from apscheduler.schedulers import base

from agentui.system import timers


class Clock:
    def __init__(self, team, monkeypatch):
        self._team = team
        self.wall_offset = self.awake_offset = 0
        real_time, real_monotonic = time.time, time.monotonic

        class ShiftedDatetime(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.fromtimestamp(time.time(), tz)

        monkeypatch.setattr(time, "time", lambda: real_time() + self.wall_offset)
        monkeypatch.setattr(time, "monotonic", lambda: real_monotonic() + self.awake_offset)
        monkeypatch.setattr(base, "datetime", ShiftedDatetime)

    def skip(self, seconds):
        """Move both clocks, without waiting for the timers that become due."""
        self.awake_offset += seconds
        self.wall_offset += seconds

    async def jump(self, seconds):
        """Move only the wall clock, as system sleep or setting the time does."""
        self.wall_offset += seconds
        return await self.advance(0)

    async def advance(self, seconds):
        """Let awake time pass, up to the next poll at least. Returns the running turns."""
        self.skip(max(seconds, timers.POLL_INTERVAL))
        fired = asyncio.Event()
        await asyncio.sleep(0.001)
        self._team.app.timers.call_at("test", time.time(), fired.set)
        await fired.wait()
        return await self._team.wait_for_turns()
