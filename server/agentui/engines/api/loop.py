"""The agent loop: requests a response and runs its tool calls until the model calls no tool."""

import base64
import json
from collections.abc import Callable, Mapping
from typing import Any, cast

from pydantic_ai.messages import (
    BinaryContent,
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from agentui.engines.active_turn import ActiveTurn
from agentui.engines.api import compaction
from agentui.engines.api.clients import ProviderClient
from agentui.engines.api.history import History, estimate_size, estimate_tokens
from agentui.engines.api.middleware import ModelCall
from agentui.engines.api.model_request import (
    ContextOverflowError,
    ImagesUnsupportedError,
    ModelRequester,
)
from agentui.engines.api.settings import EFFORTS
from agentui.engines.api.tool_executor import ToolExecutor
from agentui.engines.errors import EngineError
from agentui.engines.images import read_base64
from agentui.protocol.events import Attachment, Context, Notice, Withdrawn
from agentui.protocol.tags import TagParser
from agentui.protocol.turns import Accepted, LaunchConfig, MessageEnded, Steer, Steered
from agentui.system.resources import render_template
from agentui.tools.tool import Tool

MIN_RECOMMENDED_WINDOW = 16_000  # tokens
MAX_REPROMPTS = 3  # retries per turn after an empty, truncated or malformed reply


class AgentLoop:
    def __init__(
        self,
        turn: ActiveTurn,
        history: History,
        client: ProviderClient,
        requester: ModelRequester,
        instructions: str,
        tools: Mapping[str, Tool],
    ) -> None:
        self._turn, self._launch, self._history = turn, turn.request.launch, history
        self._client, self._requester = client, requester
        self._settings = _build_model_settings(self._launch, client)
        self._parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=name,
                    description=tool.description,
                    parameters_json_schema=tool.schema,
                    strict=False,
                )
                for name, tool in tools.items()
            ],
            instruction_parts=[InstructionPart(instructions)],
        )
        self._overhead_tokens = estimate_size(
            [instructions, *((tool.description, tool.schema) for tool in tools.values())]
        )
        self._prompt: ModelRequest | None = None

    async def run(self, steers: list[Steer], create_executor: Callable[[], ToolExecutor]) -> None:
        turn, history, limit = self._turn, self._history, self._launch.max_steps
        self._prompt = self._append_user_message(turn.request.prompt, turn.request.images)
        turn.emit(Accepted(history.session, self._client.endpoint.model))
        reprompt_count, reply, is_empty = 0, "", True
        for _ in range(limit):
            while steers:
                steer = steers.pop(0)
                self._append_user_message(steer.text, steer.images)
                turn.emit(Steered(steer.id))
            response = await self._run_step()
            reply += response.text or ""
            is_empty = is_empty and not reply.strip()
            if response.tool_calls:
                executor, reply = create_executor(), ""
                try:
                    await executor.run_calls(response.tool_calls, self._window)
                finally:
                    history.answer_open_calls(executor.results)
            elif problem := self._find_reply_problem(response, reply, is_empty):
                if (reprompt_count := reprompt_count + 1) > MAX_REPROMPTS:
                    raise EngineError(
                        "failed", f"The model's reply was {problem} {reprompt_count} times."
                    )
                if problem != "cut off":
                    turn.emit(Withdrawn())
                    reply = ""
                self._append_user_message(render_template("api/nudge.md", fault=problem).strip())
            elif steers:
                turn.emit(MessageEnded())
                reply = ""
            else:
                return
        advice = "Resume to continue, or raise `max_steps`."
        raise EngineError(
            "failed", f"{self._launch.agent} reached its limit of {limit} steps. {advice}"
        )

    async def compact(self, *, by_request: bool = False, overflowed: bool = False) -> None:
        """`overflowed` means that the provider rejected the history as too long."""
        history, tokens_before = self._history, self._count_used_tokens()
        old, recent = (
            (history.messages, []) if by_request else compaction.split_history(history.messages)
        )
        # The rest is from a failed turn.
        if self._prompt in recent and (index := recent.index(self._prompt)):
            old, recent = [*old, *recent[:index]], recent[index:]
        if not (by_request or overflowed) and estimate_tokens(old) < self._window / 10:
            return  # compaction would save too little
        window = min(self._window, tokens_before) if overflowed else self._window
        if overflowed and estimate_tokens(recent) > window / 2:
            recent = compaction.clear_tool_output(recent)
        messages, action = [*compaction.clear_tool_output(old), *recent], "Cleared old tool output"
        if old and (
            by_request
            or self._overhead_tokens + estimate_tokens(messages) > compaction.TARGET_RATIO * window
        ):
            fits = estimate_tokens(old) < compaction.TARGET_RATIO * window
            focus = self._turn.request.prompt if by_request else ""
            summary_request = compaction.build_summary_request(
                old if fits else compaction.clear_tool_output(old), focus, window
            )
            call = ModelCall([summary_request], self._settings, ModelRequestParameters())
            if not (summary := (await self._requester.request_response(call, show=False)).text):
                raise EngineError(
                    "failed", "The model gave no summary, so the history is unchanged."
                )
            task: list[ModelMessage] = (
                [self._prompt] if self._prompt and self._prompt not in recent else []
            )
            task = task if estimate_tokens(task) < window / 4 else []
            messages, action = (
                [compaction.build_summary_message(old, summary), *task, *recent],
                "Summarised the history",
            )
        if messages == history.messages and not by_request:
            return
        history.replace_messages(messages)
        text = f"{action}: from {tokens_before:,} to about {self._count_used_tokens():,} tokens."
        self._turn.emit(Notice(kind="compacted", text=text))
        self._turn.emit(Context(used=self._count_used_tokens(), size=self._window))

    async def _run_step(self) -> ModelResponse:
        history = self._history
        if self._count_used_tokens() > compaction.TRIGGER_RATIO * self._window:
            await self.compact()
        try:
            response = await self._request_response()
        except ContextOverflowError:
            await self.compact(overflowed=True)
            response = await self._request_response()
        except ImagesUnsupportedError as error:
            if (text_only := compaction.remove_images(history.messages)) == history.messages:
                raise
            history.replace_messages(text_only)  # or every later turn would fail too
            self._turn.emit(Notice(text=f"{error} The turn continues without the images."))
            response = await self._request_response()
        _deduplicate_call_ids(response)
        if response.text or response.tool_calls:
            history.append_message(response)
        history.used_tokens = response.usage.total_tokens or None
        if self._client.endpoint.provider.name == "ollama" and not self._client.has_fetched_window:
            await self._update_context_window()
        self._turn.emit(Context(used=self._count_used_tokens(), size=self._window))
        return response

    async def _request_response(self) -> ModelResponse:
        call = ModelCall(list(self._history.messages), self._settings, self._parameters)
        try:
            return await self._requester.request_response(call)
        finally:
            # The reply was cancelled or failed midway.
            if streamed_text := self._requester.streamed_text:
                self._requester.streamed_text = ""
                self._history.append_message(ModelResponse([TextPart(streamed_text)]))

    async def _update_context_window(self) -> None:
        self._client.has_fetched_window = True
        if window := await self._client.fetch_context_window():
            self._client.window = window
            if window < MIN_RECOMMENDED_WINDOW:
                problem = (
                    f"Ollama gives this model only {window:,} tokens, and truncates longer prompts."
                )
                fix = "Restart it with `OLLAMA_CONTEXT_LENGTH=64000 ollama serve`."
                self._turn.emit(Notice(text=f"{problem} {fix}"))

    def _find_reply_problem(
        self, response: ModelResponse, reply: str, is_empty: bool
    ) -> str | None:
        if response.finish_reason == "content_filter":
            raise EngineError(
                "failed", f"{self._client.endpoint.provider.name} filtered the reply."
            )
        if response.finish_reason == "length":
            return "cut off"
        if is_empty:
            return "empty"
        if self._launch.json_output and not _dispatches_or_blocks(reply):
            try:
                json.loads(reply)
            except ValueError:
                return "not JSON"
        return None

    def _append_user_message(self, text: str, images: tuple[Attachment, ...] = ()) -> ModelRequest:
        contents = [
            BinaryContent(base64.b64decode(read_base64(image)), media_type=image.media_type)
            for image in images
        ]
        message = ModelRequest([UserPromptPart([text, *contents] if contents else text)])
        self._history.append_message(message)
        return message

    def _count_used_tokens(self) -> int:
        return self._history.used_tokens or self._overhead_tokens + estimate_tokens(
            self._history.messages
        )

    @property
    def _window(self) -> int:
        return self._launch.context_window or self._client.window


def _dispatches_or_blocks(reply: str) -> bool:
    """Return whether `reply` has a `dispatch` or `blocked` tag, and so is not the task's result."""
    parser = TagParser()
    tags = [*parser.feed(reply), *parser.finish()]
    return any(tag.status == "whole" and tag.span.name in ("dispatch", "blocked") for tag in tags)


def _deduplicate_call_ids(response: ModelResponse) -> None:
    """Make the ids unique. Some servers give one id to all calls, which would mix up results."""
    ids = [call.tool_call_id for call in response.tool_calls]
    for index, call in enumerate(response.tool_calls):
        if call.tool_call_id in ids[:index]:
            call.tool_call_id += f"_{index}"


def _build_model_settings(launch: LaunchConfig, client: ProviderClient) -> ModelSettings:
    if launch.effort not in (None, *EFFORTS):
        raise EngineError(
            "failed", f"`effort` is one of {', '.join(EFFORTS)}, not {launch.effort!r}."
        )
    settings: dict[str, Any] = {
        "temperature": launch.temperature,
        "thinking": launch.effort,
        "cache": True if client.endpoint.provider.name == "anthropic" else None,
        "openai_store": False if client.uses_responses_api else None,
    }
    return cast(ModelSettings, {key: value for key, value in settings.items() if value is not None})
