"""The adapter for one claude process: the handshake, and control requests in both directions."""

import asyncio
import itertools
from functools import partial
from pathlib import Path

from agentui.engines.active_turn import ActiveTurn
from agentui.engines.claude import options, parsing, tools
from agentui.engines.claude.turn_handler import CachedSessionInfo, ClaudeTurnHandler
from agentui.engines.errors import EngineError
from agentui.engines.process.adapter import ProcessAdapter
from agentui.engines.process.executable import Executable
from agentui.protocol.turns import LaunchConfig, Steer
from agentui.system.jsonlines import Json


def build_control_request(subtype: str, **fields: object) -> Json:
    request = {"subtype": subtype, **fields}
    return {"type": "control_request", "request_id": subtype, "request": request}


class ClaudeAdapter(ProcessAdapter):
    _turn_handler: ClaudeTurnHandler  # of `self.turn`

    def __init__(self, program: Executable, launch: LaunchConfig) -> None:
        super().__init__(program, launch)
        self._is_initialized = False
        self._request_ids = itertools.count(1)
        self._pending_requests: dict[str, asyncio.Future[Json]] = {}
        self._session_info = CachedSessionInfo()

    def build_arguments(self) -> list[str]:
        return options.build_arguments(self.launch, self.program.environ, self.context_files)

    def build_environment(self) -> dict[str, str]:
        return options.build_environment(self.launch)

    def list_launch_inputs(self) -> list[Path]:
        return list(options.list_settings_files(self.launch, self.program.environ))

    def list_native_context_files(self) -> list[Path]:
        return options.list_native_context_files(self.launch)

    async def open_session(self) -> None:
        # Sent this way, the instructions have no size limit and need no file.
        prompt = self.instructions
        response = await self._send_control_request(
            "initialize", appendSystemPrompt=prompt, hooks=tools.HOOKS
        )
        self._is_initialized = True
        if response["subtype"] != "success":
            raise EngineError("failed", f"claude did not start: {response.get('error')}")
        version = response.get("response", {}).get("claude_code_version")
        self.program.check_version(version or await self.program.read_version())
        if self.launch.session and not self.launch.model:
            await self._reset_model()

    async def _reset_model(self) -> None:
        """A resumed session keeps its last model, even over the `model` of a settings file."""
        settings = (await self._send_control_request("get_settings")).get("response", {})
        effective = settings.get("effective", {})
        if "ANTHROPIC_MODEL" in {**self.program.environ, **effective.get("env", {})}:
            return  # this variable does override the session's model
        model = effective.get("model") or "default"
        if model == settings.get("applied", {}).get("model"):
            return  # claude would validate an unknown model name with an API request
        response = await self._send_control_request("set_model", model=model)
        if response["subtype"] != "success":
            raise EngineError(
                "failed", f"claude cannot use its default model: {response.get('error')}"
            )

    async def ping(self) -> None:
        await self._send_control_request("ping")  # "unsupported" is a response too

    def _send_control_request(self, subtype: str, **fields: object) -> asyncio.Future[Json]:
        request_id = f"{subtype}-{next(self._request_ids)}"
        response = self._pending_requests[request_id] = asyncio.get_running_loop().create_future()
        self.send_message(build_control_request(subtype, **fields) | {"request_id": request_id})
        return response

    async def send_prompt(self, turn: ActiveTurn) -> None:
        self._turn_handler = ClaudeTurnHandler(self, turn, self._session_info)
        self._turn_handler.send_prompt()

    def steer(self, turn: ActiveTurn, steer: Steer) -> None:
        self._turn_handler.steer(steer)

    def interrupt(self, turn: ActiveTurn) -> None:
        self.send_message(build_control_request("interrupt", cancel_queued=True))

    def handle_output(self, data: bytes) -> None:
        super().handle_output(data)
        self.sequencer.submit(self._flush_reply)

    def _flush_reply(self) -> None:
        if self.turn:
            self._turn_handler.reply.flush()

    def handle_message(self, message: Json) -> None:
        kind = message.get("type")
        if kind == "stream_event" and message["event"]["type"] == "content_block_delta":
            if self.turn and not message.get("parent_tool_use_id"):  # nearly every line
                self._turn_handler.reply.handle_delta(message["event"]["delta"])
            return
        self._flush_reply()
        if kind == "control_request":
            self._handle_control_request(message["request_id"], message["request"])
        elif kind == "control_response":
            response = self._pending_requests.pop(message["response"]["request_id"], None)
            if response and not response.done():
                response.set_result(message["response"])
        elif kind == "result" and not self._is_initialized:
            raise parsing.parse_start_failure(self.launch, message)
        elif self.turn:
            self._turn_handler.handle_message(message)

    def explain_exit(self, code: int) -> EngineError:
        if "unknown option" in self.process.stderr and not self._is_initialized:
            message = f"`claude` is too old for AgentUI. It said: {self.process.stderr}."
            return EngineError("missing", message, self.program.update_command)
        return super().explain_exit(code)

    def _handle_control_request(self, request_id: str, request: Json) -> None:
        if self.turn and request.get("subtype") == "can_use_tool":
            self._turn_handler.handle_permission_request(
                request_id, request, partial(self._respond, request_id)
            )
        elif self.turn and request.get("subtype") == "hook_callback":
            self._turn_handler.handle_hook_callback(
                request["input"], partial(self._respond, request_id)
            )
        elif request.get("subtype") == "hook_callback":
            self._respond(request_id, tools.FORCE_APPROVAL)
        else:  # without a response the CLI blocks indefinitely
            error_response = {
                "subtype": "error",
                "request_id": request_id,
                "error": "Not supported.",
            }
            self.send_message({"type": "control_response", "response": error_response})

    def _respond(self, request_id: str, payload: Json) -> None:
        response = {"subtype": "success", "request_id": request_id, "response": payload}
        self.send_message({"type": "control_response", "response": response})
