"""Routes that list, open, preview and add projects."""

from fastapi import APIRouter
from pydantic import Field

from agentui.core.editing.previews import ProjectPreview, build_project_preview
from agentui.core.queries.projects import build_project_summary
from agentui.protocol.responses import (
    OpenProjectResponse,
    ProjectSummary,
    ProjectView,
)
from agentui.web.dependencies import (
    CatalogDependency,
    EnginesDependency,
    ProjectOpenerDependency,
    ProjectQueriesDependency,
    RequestBody,
    Text,
)
lazy from agentui.core.editing import projects

router = APIRouter(prefix="/api/projects", tags=["projects"])


class OpenProjectRequest(RequestBody):
    root: str = Field(max_length=4096)
    team: str = Field(default="software", pattern=r"^[a-z0-9-]{1,60}$")
    approve: list[str] | None = None


class ProjectPreviewRequest(RequestBody):
    root: Text
    team: Text | None = None
    engine: Text | None = None


class NewProject(ProjectPreviewRequest):
    approve: list[str] = Field(default_factory=list)


@router.get("")
async def list_projects(
    catalog: CatalogDependency,
) -> list[ProjectSummary]:
    """Every project, including those whose files are broken."""
    return [build_project_summary(entry) for entry in catalog.list_entries()]


@router.post("/open")
async def open_project(
    project_opener: ProjectOpenerDependency, body: OpenProjectRequest
) -> OpenProjectResponse:
    """The project for any directory, without listing it."""
    opened = await project_opener.open_directory(body.root, body.team, body.approve)
    return OpenProjectResponse(
        build_project_summary(opened.entry) if opened.entry else None, opened.changes
    )


@router.get("/{slug}")
async def get_project(project_queries: ProjectQueriesDependency, slug: str) -> ProjectView:
    """A project's agents, edges and unfinished tasks, as of `seq`."""
    return await project_queries.get_project_view(slug)


@router.post("/preview")
async def preview_project(
    catalog: CatalogDependency, engines: EnginesDependency, body: ProjectPreviewRequest
) -> ProjectPreview:
    """What adding a directory as a project would create, and what it asks for."""
    return await build_project_preview(catalog, engines, body.root, body.team, body.engine)


@router.post("", status_code=201)
async def add_project(
    catalog: CatalogDependency,
    engines: EnginesDependency,
    project_queries: ProjectQueriesDependency,
    body: NewProject,
) -> ProjectView:
    """Adds a directory to the registry. `approve` repeats the preview's `changes`."""
    slug = await projects.add_project(
        catalog, engines, body.root, body.approve, body.team, body.engine
    )
    return await project_queries.get_project_view(slug)
