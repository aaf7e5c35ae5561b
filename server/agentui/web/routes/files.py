"""Routes that browse, watch, read, search and upload workspace files."""

import asyncio
import json
import mimetypes
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from sse_starlette import EventSourceResponse, ServerSentEvent

from agentui.core.chat.attachments import create_attachment
from agentui.core.queries.file_browser import DirectoryEntry, FileBrowser
from agentui.project.files.fuzzy_search import FileIndex
from agentui.project.files.local_directory import store_upload
from agentui.protocol.errors import TooLarge
from agentui.protocol.events import Attachment
from agentui.system.watch import Watcher
from agentui.web import openapi
from agentui.web.dependencies import (
    CatalogDependency,
    LastValidProject,
)
from agentui.web.routes.events import HEARTBEAT_INTERVAL

router = APIRouter(prefix="/api", tags=["files"])

MAX_UPLOAD = 20 * 2**20

MAX_WATCHED = 256

BINARY_CONTENT = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

FILE_RESPONSES = openapi.describe_responses(
    "text/plain", "image/*", "application/pdf", *BINARY_CONTENT
) | {
    206: {"description": "The part that `Range` names."},
    416: {"description": "The `Range` is outside the file."},
}

_get_file_index = lru_cache(maxsize=4)(FileIndex)


@router.get("/files/tree")
async def list_directory(catalog: CatalogDependency, path: str = "") -> list[DirectoryEntry]:
    """The entries of a directory, or the workspace's roots."""
    browser = FileBrowser(catalog)
    return await asyncio.to_thread(
        lambda: browser.list_directory(path) if path else browser.list_roots()
    )


@router.get(
    "/files/changes",
    response_class=EventSourceResponse,
    responses=openapi.describe_responses("text/event-stream"),
)
async def stream_file_changes(
    catalog: CatalogDependency,
    path: Annotated[list[str], Query(default_factory=list, max_length=MAX_WATCHED)],
) -> EventSourceResponse:
    """A stream of `{folders}`: those among the given paths that changed."""
    browser = FileBrowser(catalog)
    paths_by_name = {name: browser.resolve_path(name) for name in path}

    async def generate_frames() -> AsyncIterator[str | ServerSentEvent]:
        directories = set(paths_by_name.values())
        ancestors = directories.union(*(directory.parents for directory in directories))
        watcher = Watcher(lambda changed: changed in ancestors or changed.parent in directories)
        try:
            await watcher.set_directories(directories)
            yield ServerSentEvent(comment="watching")
            while True:
                changed = await watcher.wait_for_changes()
                await watcher.set_directories(directories)
                parents = {changed_path.parent for changed_path in changed}
                names = [
                    name
                    for name, directory in paths_by_name.items()
                    if directory in parents
                    or not changed.isdisjoint((directory, *directory.parents))
                ]
                if names:
                    yield json.dumps({"folders": names})
        finally:
            asyncio.get_running_loop().run_in_executor(None, watcher.close)

    return EventSourceResponse(generate_frames(), ping=HEARTBEAT_INTERVAL, sep="\n")


@router.get("/files/raw", response_class=FileResponse, responses=FILE_RESPONSES)
async def get_file(catalog: CatalogDependency, path: str) -> FileResponse:
    """A file, by its absolute path inside the workspace."""
    browser = FileBrowser(catalog)
    return await asyncio.to_thread(lambda: _create_sandboxed_response(browser.resolve_file(path)))


def _create_sandboxed_response(file: Path) -> FileResponse:
    """A page that makes a blob of this drops the headers, so the type must be harmless too."""
    media_type, encoding = mimetypes.guess_type(file.name)
    if (
        encoding
        or not media_type
        or not (media_type.startswith("image/") or media_type == "application/pdf")
    ):
        with file.open("rb") as opened:
            media_type = "application/octet-stream" if b"\0" in opened.read(8192) else "text/plain"
    policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return FileResponse(
        file, media_type=media_type, filename=file.name, headers={"content-security-policy": policy}
    )


@router.get("/projects/{slug}/files")
async def search_files(
    catalog: CatalogDependency,
    project: LastValidProject,
    q: Annotated[str, Query(max_length=200)] = "",
) -> list[str]:
    """Paths in the project that match, best first."""
    browser, file_index, root = FileBrowser(catalog), _get_file_index(project.root), project.root
    return await asyncio.to_thread(
        lambda: [path for path in file_index.search(q) if browser.is_visible(root / path)]
    )


@router.post("/projects/{slug}/uploads", openapi_extra={"requestBody": {"content": BINARY_CONTENT}})
async def upload_file(project: LastValidProject, request: Request, name: str = "") -> Attachment:
    """Stores the body as a file that a message can attach."""
    data, declared_size = bytearray(), int(request.headers.get("content-length", 0))
    if declared_size <= MAX_UPLOAD:
        async for chunk in request.stream():
            data += chunk
            if len(data) > MAX_UPLOAD:
                break
    if max(declared_size, len(data)) > MAX_UPLOAD:
        raise TooLarge(
            f"An upload may be {MAX_UPLOAD >> 20} MB. Put a larger file in the project instead."
        )
    file = await asyncio.to_thread(store_upload, project.root, name, bytes(data))
    return create_attachment(project.root, str(file))
