"""`/api/ws`: the event stream and four of the routes, on one connection."""

import asyncio
import json
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, StrictInt, TypeAdapter, ValidationError

from agentui.protocol.codec import encode
from agentui.protocol.errors import Invalid, Refusal
from agentui.store.feed import EventFeed
from agentui.store.transcripts import LATEST
from agentui.web import errors
from agentui.web.dependencies import (
    AnswersDependency,
    CatalogDependency,
    Key,
    RequestBody,
    RunStarterDependency,
    StoreDependency,
    TaskControlsDependency,
)
from agentui.web.routes import chat, questions, tasks

PROTOCOL = "agentui"

router = APIRouter(prefix="/api")


class RequestEnvelope(BaseModel):
    id: StrictInt | str | None = None  # the reply repeats it


class Chat(RequestEnvelope, chat.ChatRequest):
    type: Literal["chat"]
    project: str
    agent: str
    idempotency_key: Key | None = None


class Steer(RequestEnvelope, tasks.SteerRequest):
    type: Literal["steer"]
    task: str
    idempotency_key: Key | None = None


class Stop(RequestEnvelope, RequestBody):
    type: Literal["stop"]
    task: str


class Answer(RequestEnvelope, questions.AnswerRequest):
    type: Literal["answer"]
    question: str


Request = Chat | Steer | Stop | Answer
_REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])


@dataclass
class RequestHandler:
    store: StoreDependency
    catalog: CatalogDependency
    run_starter: RunStarterDependency
    task_controls: TaskControlsDependency
    answers: AnswersDependency

    async def handle_request(self, request: Request) -> tuple[int, object]:
        """Return the status code and body, once the request's changes are committed."""
        result = await self._route_request(request)
        await self.store.commit()
        return result

    async def _route_request(self, request: Request) -> tuple[int, object]:
        match request:
            case Chat():
                project = self.catalog.get_project(request.project)
                agent = project.get_agent(request.agent)
                return 202, await chat.submit_chat_request(
                    self.run_starter, project, agent, request, request.idempotency_key
                )
            case Steer():
                return 200, await self.task_controls.steer_task(
                    request.task, request.message, request.idempotency_key
                )
            case Stop():
                return 200, await self.task_controls.stop_task(request.task)
            case Answer():
                return 200, await self.answers.answer_question(
                    request.question, request.to_answer()
                )


@router.websocket("/ws")
async def serve_websocket(
    store: StoreDependency,
    handler: Annotated[RequestHandler, Depends()],
    socket: WebSocket,
    after: Annotated[int | None, Query(ge=0, le=LATEST)] = None,
) -> None:
    after = store.feed.head if after is None else after
    await socket.accept(PROTOCOL if PROTOCOL in socket.scope["subprotocols"] else None)
    async with asyncio.TaskGroup() as group:
        events = group.create_task(_send_events(store.feed, socket, after))
        # One at a time, so that requests take effect in the order sent.
        while (frame := await socket.receive())["type"] == "websocket.receive":
            await _send_text(
                socket, await _build_reply(handler, frame.get("text") or frame.get("bytes") or "")
            )
        events.cancel()


async def _send_events(feed: EventFeed, socket: WebSocket, after: int) -> None:
    async with aclosing(feed.subscribe(after)) as commits:
        async for commit in commits:
            for entry in commit:
                await _send_text(socket, entry.data)


async def _send_text(socket: WebSocket, text: str) -> None:
    """Ignore a disconnect, so that requests already received are still handled."""
    with suppress(WebSocketDisconnect, RuntimeError):  # the latter after the disconnect
        await socket.send_text(text)


async def _build_reply(handler: RequestHandler, frame: str | bytes) -> str:
    id = None
    try:
        try:
            id = RequestEnvelope.model_validate_json(frame).id
            request = _REQUEST.validate_json(frame)
        except ValidationError as error:
            raise Invalid(errors.format_validation_errors(error.errors())) from None
        status, body = await handler.handle_request(request)
    except Refusal as error:
        status, body = errors.get_status_code(error), errors.Error(str(error))
    return f'{{"type":"reply","id":{json.dumps(id)},"status":{status},"body":{encode(body)}}}'
