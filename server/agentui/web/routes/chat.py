"""Routes that send an agent a message or a slash command."""

from typing import Annotated

from fastapi import APIRouter, Header, Response
from pydantic import Field, StrictBool

from agentui.core.chat import slash_commands
from agentui.core.chat.attachments import create_attachment
from agentui.core.chat.run_starter import RunStarter
from agentui.project.config.schema import Count, Duration, Word
from agentui.project.model import Agent, Project
from agentui.protocol.codec import encode
from agentui.protocol.records import RunOptions
from agentui.protocol.responses import SlashCommand, SlashCommandResult, TaskTree
from agentui.protocol.states import Permission
from agentui.store.store import Store
from agentui.web import openapi
from agentui.web.dependencies import (
    CatalogDependency,
    IdempotencyKey,
    LastValidProject,
    PathAgent,
    PrewarmerDependency,
    RequestBody,
    RunStarterDependency,
    SlashCommandsDependency,
    StoreDependency,
    TaskServiceDependency,
    ValidProject,
)
from agentui.web.routes.events import create_event_stream

router = APIRouter(prefix="/api", tags=["chat"])

AGENT_PATH = "/projects/{slug}/agents/{id}"

AttachmentPaths = Annotated[list[str], Field(default=[], max_length=20)]


class RunOptionsRequest(RequestBody):
    engine: str | None = None
    model: Word | None = None
    permission: Permission | None = None
    max_workers: Count | None = None
    max_rounds: Annotated[int, Field(ge=0)] | None = None
    timeout: Duration | None = None
    unattended: StrictBool = False
    no_form: StrictBool = False
    fresh: StrictBool = False
    allow_install: StrictBool = False
    strict_gate: StrictBool = False


class ChatRequest(RequestBody):
    message: str
    attachments: AttachmentPaths
    options: RunOptionsRequest = RunOptionsRequest()


class CommandRequest(RequestBody):
    text: str
    attachments: AttachmentPaths


@router.post(
    AGENT_PATH + "/chat",
    status_code=202,
    response_model=TaskTree,
    responses={200: {"description": "The run's events.", "content": openapi.EVENTS}},
)
async def start_agent_run(
    run_starter: RunStarterDependency,
    store: StoreDependency,
    project: ValidProject,
    agent: PathAgent,
    body: ChatRequest,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Starts a run. With `Accept: text/event-stream`, gives its events until it ends."""
    return await _respond_with_run(
        run_starter, store, project, agent, body, accept, idempotency_key
    )


@router.post(
    "/projects/{slug}/chat",
    status_code=202,
    response_model=TaskTree,
    responses={200: {"description": "The run's events.", "content": openapi.EVENTS}},
)
async def start_project_run(
    run_starter: RunStarterDependency,
    store: StoreDependency,
    project: ValidProject,
    body: ChatRequest,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Starts a run with the project's root agent, which routes it."""
    return await _respond_with_run(
        run_starter, store, project, project.root_agent, body, accept, idempotency_key
    )


async def _respond_with_run(
    run_starter: RunStarter,
    store: Store,
    project: Project,
    agent: Agent,
    body: ChatRequest,
    accept: str,
    key: str | None,
) -> Response:
    task = await submit_chat_request(run_starter, project, agent, body, key)
    if "text/event-stream" in accept:
        return create_event_stream(store.feed, task.position - 1, task.id)
    return Response(encode(task), 202, media_type="application/json")


async def submit_chat_request(
    run_starter: RunStarter, project: Project, agent: Agent, body: ChatRequest, key: str | None
) -> TaskTree:
    # A WebSocket request has further fields, which must not change the digest of `key`.
    fields = body.model_dump(include=set(ChatRequest.model_fields), exclude_defaults=True)
    return await run_starter.start_run(
        project,
        agent,
        body.message,
        attachment_paths=body.attachments,
        options=RunOptions(**body.options.model_dump()),
        key=key,
        request_fields=fields,
    )


@router.post(AGENT_PATH + "/stop", status_code=204)
async def stop_agent(
    task_service: TaskServiceDependency, project: LastValidProject, agent: PathAgent
) -> None:
    """Stops whatever the agent is running or waiting on."""
    await task_service.stop_agent(project.slug, agent.id)


@router.post(AGENT_PATH + "/warm", status_code=204)
async def prewarm_agent(
    prewarmer: PrewarmerDependency, project: LastValidProject, agent: PathAgent
) -> None:
    """Starts the agent's process ahead of a message."""
    prewarmer.prewarm_agent(project, agent)


@router.get("/commands")
async def list_commands(
    catalog: CatalogDependency, project: str | None = None
) -> list[SlashCommand]:
    """The slash commands, with that project's workflows."""
    return slash_commands.list_commands(catalog.find_last_valid(project) if project else None)


@router.post(AGENT_PATH + "/command")
async def run_command(
    command_service: SlashCommandsDependency,
    project: LastValidProject,
    agent: PathAgent,
    body: CommandRequest,
    idempotency_key: IdempotencyKey = None,
) -> SlashCommandResult:
    """Runs a slash command in the agent's chat."""
    attachments = [create_attachment(project.root, path) for path in body.attachments]
    return await command_service.run_command(
        slash_commands.CommandContext(
            project,
            agent,
            body.text,
            attachments,
            idempotency_key,
        )
    )
