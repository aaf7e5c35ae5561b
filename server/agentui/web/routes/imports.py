"""Routes that import other tools' agents."""

from dataclasses import dataclass

from fastapi import APIRouter

from agentui.project.importers.plan import ImportReport
from agentui.web.dependencies import (
    CatalogDependency,
    EnginesDependency,
    RequestBody,
    Text,
)
lazy from agentui.core.editing import imports

router = APIRouter(prefix="/api", tags=["imports"])


class ImportPreviewRequest(RequestBody):
    root: Text
    path: Text = "."
    engine: Text | None = None


class ImportRequest(ImportPreviewRequest):
    digest: Text | None = None


@dataclass
class ImportResponse:
    slug: str
    report: ImportReport


@router.post("/imports/preview")
async def preview_import(
    catalog: CatalogDependency, engines: EnginesDependency, body: ImportPreviewRequest
) -> ImportReport:
    """What importing `path` into the directory `root` would do. Nothing is written."""
    return (
        await imports.preview_import(catalog, engines, body.root, body.path, body.engine)
    ).report


@router.post("/imports", status_code=201)
async def import_files(
    catalog: CatalogDependency, engines: EnginesDependency, body: ImportRequest
) -> ImportResponse:
    """Imports and approves the agents, and makes `root` a project if it is none."""
    result = await imports.apply_import(
        catalog, engines, body.root, body.path, body.engine, body.digest
    )
    return ImportResponse(*result)
