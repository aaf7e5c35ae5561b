"""Routes that read and save a task's artifacts."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from pydantic import StrictBool

from agentui.web.dependencies import (
    ArtifactsDependency,
    RequestBody,
)

router = APIRouter(prefix="/api", tags=["artifacts"])


class SaveArtifactsRequest(RequestBody):
    folder: str
    replace: StrictBool = False


@router.get("/tasks/{id}/artifacts/{path:path}", response_class=PlainTextResponse)
async def get_artifact(artifacts: ArtifactsDependency, id: str, path: str) -> str:
    """One of a task's artifacts."""
    return await artifacts.get_content(id, path)


@router.post("/tasks/{id}/artifacts")
async def save_artifacts(
    artifacts: ArtifactsDependency, id: str, body: SaveArtifactsRequest
) -> list[Path]:
    """Writes a task's artifacts into a directory of the project."""
    return await artifacts.save_artifacts(id, body.folder, replace=body.replace)
