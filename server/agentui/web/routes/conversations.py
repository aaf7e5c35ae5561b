"""Routes that list, page, export and search conversations."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from agentui.core.queries import transcript_export
from agentui.protocol.responses import MessageSummary
from agentui.store import records, transcripts
from agentui.store.transcripts import LATEST, Page, SearchHit
from agentui.web import openapi
from agentui.web.dependencies import (
    AgentStatesDependency,
    Before,
    LastValidProject,
    Limit,
    PathAgent,
    StoreDependency,
)
from agentui.web.routes.chat import AGENT_PATH

router = APIRouter(prefix="/api", tags=["conversations"])

MEDIA_TYPES = {"markdown": "text/markdown", "jsonl": "application/jsonl"}


@dataclass
class ConversationSummary:
    id: str
    project: str
    agent: str
    title: str
    created: float


@router.get(AGENT_PATH + "/messages")
async def list_messages(
    agent_states: AgentStatesDependency,
    store: StoreDependency,
    project: LastValidProject,
    agent: PathAgent,
    before: Before = LATEST,
    limit: Limit = 200,
) -> list[MessageSummary]:
    """The messages of the agent's current conversation, oldest first."""
    conversation = agent_states.get_state(project.slug, agent.id).conversation or ""
    result = await transcripts.list_messages(store.database, conversation, before, limit)
    return [MessageSummary(message.id, message.role, message.text) for message in result]


@router.get(AGENT_PATH + "/conversations")
async def list_conversations(
    store: StoreDependency, project: LastValidProject, agent: PathAgent
) -> list[ConversationSummary]:
    """The agent's conversations, newest first."""
    result = await records.list_conversations(store.database, project.slug, agent.id)
    return [
        ConversationSummary(record.id, record.project, record.agent, record.title, record.created)
        for record in result
    ]


@router.get("/conversations/{id}")
async def get_conversation(
    store: StoreDependency,
    id: str,
    before: Before = LATEST,
    after: Annotated[int | None, Query(ge=0, le=LATEST)] = None,
    limit: Limit = 200,
) -> Page:
    """Events of a conversation, oldest first: the latest before a `seq`, or the next after one."""
    records.get_conversation(store.database, id)
    if after is not None:
        return await transcripts.get_page_after(store.database, id, after, limit)
    return await transcripts.get_page_before(store.database, id, before, limit)


@router.get(
    "/conversations/{id}/export",
    response_class=StreamingResponse,
    responses=openapi.describe_responses(*MEDIA_TYPES.values()),
)
async def export_conversation(
    store: StoreDependency, id: str, format: transcript_export.ExportFormat = "markdown"
) -> StreamingResponse:
    """A whole conversation, as a download."""
    result = records.get_conversation(store.database, id)
    name = f"{result.agent}-{result.id}.{transcript_export.SUFFIXES[format]}"
    return StreamingResponse(
        transcript_export.export_conversation(store.database, result, format),
        media_type=MEDIA_TYPES[format],
        headers={"content-disposition": f'attachment; filename="{name}"'},
    )


@router.get("/search")
async def search_messages(
    store: StoreDependency,
    q: Annotated[str, Query(max_length=500)],
    project: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> list[SearchHit]:
    """Messages that contain every word, newest first."""
    return await transcripts.search_messages(store.database, q, project, limit)
