"""Creates and runs schedules at most once for an idempotency key, and builds their views."""

import time
from collections.abc import Callable

from agentui.core.schedules import recurrence
from agentui.core.schedules.runner import ScheduleRunner
from agentui.core.schedules.service import ScheduleService
from agentui.core.tasks.idempotency import IdempotencyGuard
from agentui.project.model import Project
from agentui.protocol.events import Timing
from agentui.protocol.records import Schedule, to_event
from agentui.protocol.responses import ScheduleView


def build_schedule_view(schedule: Schedule) -> ScheduleView:
    first = schedule.next if schedule.state == "active" else None
    times = recurrence.iter_upcoming_runs(schedule.timing, first, time.time(), schedule.runs)
    return to_event(ScheduleView, schedule, next_runs=[run_time.isoformat() for run_time in times])


class ScheduleControls:
    def __init__(
        self,
        schedules: ScheduleService,
        schedule_runner: ScheduleRunner,
        idempotency: IdempotencyGuard,
    ) -> None:
        self._schedules = schedules
        self._schedule_runner = schedule_runner
        self._idempotency = idempotency

    async def create_schedule(
        self,
        project: Project,
        agent_id: str,
        prompt: str,
        *,
        parse_timing: Callable[[], Timing],
        precondition: str | None,
        key: str | None,
        request_fields: object,
    ) -> ScheduleView:
        """A repeated `key` skips `parse_timing`, which rejects an end time in the past."""

        async def add_schedule() -> str:
            agent = project.get_agent(agent_id)
            schedule = self._schedules.draft_schedule(project, agent, prompt, parse_timing())
            schedule.precondition = precondition
            return self._schedules.add_schedule(schedule).id

        request = ["schedule", project.slug, request_fields]
        schedule_id = await self._idempotency.perform_once(key, request, add_schedule)
        return build_schedule_view(self._schedules.get_schedule(schedule_id))

    async def run_schedule(self, id: str, key: str | None) -> str:
        """Return the id of the run."""

        async def start_run() -> str:
            return self._schedule_runner.run_now(self._schedules.get_schedule(id))

        return await self._idempotency.perform_once(key, [id, "run"], start_run)
