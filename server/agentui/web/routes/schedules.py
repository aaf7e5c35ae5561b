"""Routes for schedules and the scheduler."""

import time
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field, StrictBool

from agentui.core.queries import runs
from agentui.core.schedules import recurrence
from agentui.core.schedules.controls import build_schedule_view
from agentui.project.config.schema import Command
from agentui.protocol.events import Timing
from agentui.protocol.records import ScheduleRun
from agentui.protocol.responses import SchedulerState, ScheduleView, TaskTree
from agentui.store import schedules as stored
from agentui.web.dependencies import (
    IdempotencyKey,
    LastValidProject,
    RequestBody,
    ScheduleControlsDependency,
    SchedulesDependency,
    StoreDependency,
    ValidProject,
)

router = APIRouter(prefix="/api", tags=["schedules"])

ShortText = Annotated[str, Field(max_length=200)]


class TimingRequest(RequestBody):
    every: ShortText | float | None = None
    delay: ShortText | float | None = Field(None, alias="in")
    cron: ShortText | None = None
    timezone: ShortText | None = None
    until: ShortText | None = None
    max: ShortText | int | None = None

    def parse_timing(self) -> Timing:
        fields = self.model_dump(
            by_alias=True, exclude_none=True, include={*TimingRequest.model_fields}
        )
        return recurrence.parse_timing(
            {key: str(value).strip() for key, value in fields.items() if value != ""}
        )


class NewSchedule(TimingRequest):
    agent: str
    prompt: str = Field(max_length=100_000)
    precondition: Command | None = None


class SchedulerSettings(RequestBody):
    enabled: StrictBool


@dataclass
class SchedulePreview:
    when: str
    next_runs: list[str]


@router.get("/scheduler")
async def get_scheduler(
    schedules: SchedulesDependency,
) -> SchedulerState:
    """Whether schedules run at all."""
    return SchedulerState(enabled=schedules.enabled)


@router.put("/scheduler")
async def update_scheduler(
    schedules: SchedulesDependency, body: SchedulerSettings
) -> SchedulerState:
    """Turns all schedules on or off."""
    schedules.set_enabled(body.enabled)
    return SchedulerState(enabled=body.enabled)


@router.get("/schedules")
async def list_schedules(
    schedules: SchedulesDependency,
) -> list[ScheduleView]:
    """The schedules of every project."""
    return [build_schedule_view(schedule) for schedule in schedules.by_id.values()]


@router.get("/projects/{slug}/schedules")
async def list_project_schedules(
    schedules: SchedulesDependency, project: LastValidProject
) -> list[ScheduleView]:
    """The project's schedules."""
    all_schedules = schedules.by_id.values()
    return [
        build_schedule_view(schedule)
        for schedule in all_schedules
        if schedule.project == project.slug
    ]


@router.post("/projects/{slug}/schedules", status_code=201)
async def add_schedule(
    schedule_controls: ScheduleControlsDependency,
    project: ValidProject,
    body: NewSchedule,
    idempotency_key: IdempotencyKey = None,
) -> ScheduleView:
    """Adds a schedule."""
    return await schedule_controls.create_schedule(
        project,
        body.agent,
        body.prompt,
        parse_timing=body.parse_timing,
        precondition=body.precondition,
        key=idempotency_key,
        request_fields=body.model_dump(exclude_defaults=True),
    )


@router.post("/schedules/preview")
async def preview_schedule(body: TimingRequest) -> SchedulePreview:
    """A timing in words, and its next runs. Nothing is stored."""
    timing, now = body.parse_timing(), time.time()
    times = recurrence.iter_upcoming_runs(timing, recurrence.get_next_run_time(timing, now), now)
    return SchedulePreview(
        recurrence.describe_timing(timing), [run_time.isoformat() for run_time in times]
    )


@router.get("/schedules/{id}/runs")
async def list_schedule_runs(
    store: StoreDependency, schedules: SchedulesDependency, id: str
) -> list[ScheduleRun]:
    """A schedule's past runs."""
    return await stored.list_runs(store.database, schedules.get_schedule(id).id)


@router.post("/schedules/{id}/run", status_code=202)
async def run_schedule(
    schedule_controls: ScheduleControlsDependency,
    store: StoreDependency,
    id: str,
    idempotency_key: IdempotencyKey = None,
) -> TaskTree:
    """Runs a schedule now."""
    run_id = await schedule_controls.run_schedule(id, idempotency_key)
    return await runs.get_task_tree(store, run_id)


@router.post("/schedules/{id}/{action}")
async def pause_or_resume_schedule(
    schedules: SchedulesDependency, id: str, action: Literal["pause", "resume"]
) -> ScheduleView:
    """Pauses or resumes a schedule."""
    schedule = schedules.get_schedule(id)
    (schedules.pause_schedule if action == "pause" else schedules.resume_schedule)(schedule)
    return build_schedule_view(schedule)


@router.delete("/schedules/{id}", status_code=204)
async def delete_schedule(schedules: SchedulesDependency, id: str) -> None:
    """Deletes a schedule."""
    schedules.delete_schedule(schedules.get_schedule(id))
