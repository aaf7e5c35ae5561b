"""Asyncio tasks that nothing awaits, and that are cancelled together at shutdown."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

log = logging.getLogger(__name__)


class BackgroundJobs:
    def __init__(self) -> None:
        self.is_closed = False
        self._jobs: set[asyncio.Task[None]] = set()

    def spawn_job(self, coroutine: Coroutine[Any, Any, None]) -> None:
        job = asyncio.create_task(coroutine)
        self._jobs.add(job)
        job.add_done_callback(self._handle_job_done)

    async def close(self) -> None:
        self.is_closed = True
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    def _handle_job_done(self, job: asyncio.Task[None]) -> None:
        self._jobs.discard(job)
        if not job.cancelled() and (error := job.exception()):
            log.error("A background job failed", exc_info=error)
