"""Routes that list runs and their timelines."""

from fastapi import APIRouter

from agentui.core.queries import runs
from agentui.protocol.events import TaskChanged
from agentui.protocol.responses import TimelineRow
from agentui.store import records
from agentui.store.transcripts import LATEST
from agentui.web.dependencies import Before, LastValidProject, Limit, StoreDependency

router = APIRouter(prefix="/api", tags=["runs"])


@router.get("/projects/{slug}/runs")
async def list_runs(
    store: StoreDependency, project: LastValidProject, before: Before = LATEST, limit: Limit = 50
) -> list[TaskChanged]:
    """The project's root tasks, newest first."""
    return await records.list_runs(store.database, project.slug, before, limit)


@router.get("/runs/{id}/timeline")
async def get_timeline(store: StoreDependency, id: str) -> list[TimelineRow]:
    """How long each task of a run spent in each state."""
    return await runs.get_timeline(store, id)
