"""The adapter for one codex process, which runs one thread."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agentui.engines.active_turn import CANCELLED, COMPACTED, ActiveTurn
from agentui.engines.codex import options, parsing, tools
from agentui.engines.errors import EngineError
from agentui.engines.images import read_base64
from agentui.engines.process.executable import Executable
from agentui.engines.process.jsonrpc import RpcAdapter, RpcError, find_nearest_effort
from agentui.project.instructions.context_files import list_candidate_paths
from agentui.project.trust.hooks import list_directories_to_checkout
from agentui.protocol.engine_info import ModelInfo
from agentui.protocol.events import Attachment, Delta, Limits, Notice, Retry, Window, Withdrawn
from agentui.protocol.turns import (
    KeepAlive,
    LaunchConfig,
    MessageEnded,
    Steer,
    Steered,
    TurnOutcome,
)
from agentui.system.jsonlines import Json
from agentui.system.resources import render_template


class CodexAdapter(RpcAdapter):
    def __init__(self, program: Executable, launch: LaunchConfig) -> None:
        super().__init__(program, launch)
        self._effort = launch.effort
        self._turn_id: str | None = None
        self._deferred_requests: list[tuple[str, str, Json]] = []  # until `_turn_id` is known
        self._pending_calls: dict[str, Json] = {}  # tool call items with no result yet
        self._is_streaming = False  # an incomplete agent message has emitted deltas
        self._has_model_output = False  # the model has responded in this process
        self._hook_error: str | None = None  # cleared if the model continues
        self._total_tokens: Json | None = None
        self._usage_windows: list[Window] = []

    def build_arguments(self) -> list[str]:
        return options.build_arguments(self.program, self.launch)

    def list_native_context_files(self) -> list[Path]:
        directories = (
            list_directories_to_checkout(self.launch.cwd) if self.launch.project_hooks else []
        )
        return list_candidate_paths(directories, ["AGENTS.md"])

    async def initialize(self) -> None:
        response = await self.request("initialize", clientInfo={"name": "agentui", "version": "1"})
        version = re.search(r"/(\d[\d.]*)", response.get("userAgent", ""))
        self.program.check_version(version[1] if version else None)
        self.notify("initialized")
        if api_key := options.get_api_key(self.program, self.launch):
            await self._log_in_with_api_key(api_key)
        account = await self.request("account/read")  # a thread would start without a login
        if account.get("requiresOpenaiAuth") and not account.get("account"):
            raise self.create_login_error()

    async def _log_in_with_api_key(self, api_key: str) -> None:
        """`app-server` does not read an API key from its environment."""
        config = (await self.request("config/read"))["config"]
        if config.get("cli_auth_credentials_store") != "ephemeral":
            message = "codex would save the API key in place of your login."
            raise EngineError("unsupported", f"{message} Remove the agent's `billing: api`.")
        await self.request("account/login/start", type="apiKey", apiKey=api_key)

    async def list_models(self) -> list[ModelInfo]:
        return [parsing.parse_model(entry) for entry in (await self.request("model/list"))["data"]]

    async def open_session(self) -> None:
        hooks = await self.request("hooks/list", cwds=[str(self.launch.cwd)])
        thread_params = options.build_thread_params(self.launch, hooks)
        thread_params["developerInstructions"] = self.instructions or None
        if self.id:
            # With this override codex takes the model and effort from its configuration, as for a
            # new thread. Without one it restores those that the thread last used.
            config = (await self.request("config/read"))["config"]
            thread_params["modelProvider"] = config.get("model_provider") or "openai"
            try:
                thread = await self.request(
                    "thread/resume", threadId=self.id, excludeTurns=True, **thread_params
                )
            except RpcError as error:
                raise self.create_lost_session_error(error) from error
        else:
            thread = await self.request("thread/start", **thread_params)
            self.has_instructions = True
        self.id, self.model = thread["thread"]["id"], thread.get("model")
        if self._effort:
            supported_efforts = [
                model.efforts for model in await self.list_models() if model.id == self.model
            ]
            self._effort = find_nearest_effort(
                self._effort, supported_efforts[0] if supported_efforts else []
            )

    async def send_prompt(self, turn: ActiveTurn) -> None:
        self._turn_id, self._deferred_requests, self._pending_calls, self._is_streaming = (
            None,
            [],
            {},
            False,
        )
        self._hook_error = None
        self.stop_retrying()
        request = turn.request
        if request.compact:
            await self.request("thread/compact/start", threadId=self.id)
            return
        content = _build_input(request.prompt, request.images)
        if not self.has_instructions:
            text = render_template("prompts/standing.md", text=self.instructions, again=True)
            parts = [{"type": "input_text", "text": text}]
            message = {"type": "message", "role": "developer", "content": parts}
            await self.request("thread/inject_items", threadId=self.id, items=[message])
        await self.request("turn/start", threadId=self.id, input=content, effort=self._effort)

    def steer(self, turn: ActiveTurn, steer: Steer) -> None:
        try:
            content = _build_input(steer.text, steer.images)
        except EngineError as error:  # a failed steer must not end the turn
            turn.emit(Notice(text=str(error)))
        else:
            self._send_turn_request(
                "turn/steer", "expectedTurnId", input=content, clientUserMessageId=steer.id
            )

    def interrupt(self, turn: ActiveTurn) -> None:
        self._send_turn_request("turn/interrupt", "turnId")

    def handle_request(self, turn: ActiveTurn, key: object, method: str, params: Json) -> bool:
        item = self._pending_calls.get(params.get("itemId", ""), {})
        return tools.decide_permission(turn, key, method, params, item, self)

    def handle_notification(self, method: str, params: Json) -> None:
        turn, is_main_thread = self.turn, params.get("threadId", self.id) == self.id
        if method == "thread/tokenUsage/updated":
            self._handle_token_usage(params["tokenUsage"], is_main_thread)
        elif turn is None:
            return
        elif method == "item/agentMessage/delta" and is_main_thread:
            self._is_streaming = True
            turn.emit(Delta(text=params["delta"]))
        elif method in ("item/started", "item/completed"):
            self._handle_item(
                turn, params["item"], is_main_thread, is_completed=method == "item/completed"
            )
        elif method == "serverRequest/resolved":
            turn.withdraw_question(params["requestId"])
        elif is_main_thread:
            self._handle_thread_notification(turn, method, params)
        else:  # a sub-agent's text, including its tags, is ignored
            turn.emit(KeepAlive())

    def _handle_thread_notification(self, turn: ActiveTurn, method: str, params: Json) -> None:
        match method:
            case "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta":
                turn.emit(Delta(role="thinking", text=params["delta"]))
            case "item/reasoning/summaryPartAdded" if params.get("summaryIndex"):
                turn.emit(Delta(role="thinking", text="\n\n"))
            case "turn/started":
                self._turn_id, deferred, self._deferred_requests = (
                    params["turn"]["id"],
                    self._deferred_requests,
                    [],
                )
                for deferred_method, turn_id_field, deferred_params in deferred:
                    self._send_turn_request(deferred_method, turn_id_field, **deferred_params)
            case "account/rateLimits/updated":
                if windows := parsing.parse_usage_windows(params["rateLimits"]):
                    self._usage_windows = windows
                    if params["rateLimits"].get("limitId") in (None, "codex"):  # not per model
                        turn.emit(Limits(engine="codex", windows=windows))
            case "error" if params.get("willRetry"):
                if self._is_streaming:
                    self._is_streaming = False
                    turn.emit(Withdrawn())
                self.handle_retry(turn, Retry(cause=parsing.format_error(params["error"])))
            case "hook/completed":
                self._hook_error = parsing.describe_hook_stop(params["run"]) or self._hook_error
            case "turn/completed" if params["turn"]["id"] == self._turn_id:
                completed_turn = params["turn"]
                if completed_turn["status"] == "failed":
                    turn.finish(
                        parsing.parse_failure(
                            self.program, completed_turn["error"], self._usage_windows
                        )
                    )
                elif self._hook_error:
                    turn.finish(TurnOutcome("error", "failed", self._hook_error))
                else:
                    turn.finish(
                        TurnOutcome("ok") if completed_turn["status"] == "completed" else CANCELLED
                    )
            case _ if method.startswith("item/"):
                turn.emit(KeepAlive())

    def _handle_item(
        self, turn: ActiveTurn, item: Json, is_main_thread: bool, is_completed: bool
    ) -> None:
        kind = item["type"]
        if kind != "userMessage":
            self._has_model_output = True
            self.stop_retrying()
            if is_main_thread and not is_completed:
                self._hook_error = None
        if kind in tools.TOOL_ITEM_TYPES:
            if not is_completed:
                self._pending_calls[item["id"]] = item
                turn.emit_tool_call(tools.describe_tool_call(self.launch, item))
            elif self._pending_calls.pop(item["id"], None):
                turn.emit(tools.parse_tool_result(item))
        elif not (is_main_thread and is_completed):
            turn.emit(KeepAlive())
        elif kind == "userMessage":
            self.mark_prompt_accepted(turn)
            if item.get("clientId"):
                turn.emit(Steered(item["clientId"]))
        elif kind == "contextCompaction":
            self.mark_prompt_accepted(turn)
            turn.emit(Notice(kind="compacted", text=COMPACTED))
        elif kind in ("agentMessage", "reasoning"):
            if kind == "agentMessage" and not self._is_streaming:  # it had no deltas
                turn.emit(Delta(text=item["text"]))
            self._is_streaming = False
            turn.emit(MessageEnded())

    def _handle_token_usage(self, token_usage: Json, is_main_thread: bool) -> None:
        """Emit new usage. codex repeats the previous counts after a resume or a failure."""
        if (
            self.turn
            and self._has_model_output
            and not (is_main_thread and token_usage["total"] == self._total_tokens)
        ):
            self.turn.emit(parsing.parse_usage(token_usage))
            if is_main_thread:
                self.turn.emit(parsing.parse_context(token_usage))
        if is_main_thread:
            self._total_tokens = token_usage["total"]

    def _send_turn_request(self, method: str, turn_id_field: str, **params: Any) -> None:
        """Send a request with the running turn's id in `turn_id_field`, once that id is known."""
        if self._turn_id:
            self.request(method, threadId=self.id, **{turn_id_field: self._turn_id}, **params)
        else:
            self._deferred_requests.append((method, turn_id_field, params))


def _build_input(text: str, images: Sequence[Attachment]) -> list[Json]:
    urls = [f"data:{image.media_type};base64,{read_base64(image)}" for image in images]
    return [*({"type": "image", "url": url} for url in urls), {"type": "text", "text": text}]
