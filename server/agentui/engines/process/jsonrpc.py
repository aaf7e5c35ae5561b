"""The base adapter for codex and ACP agents: bidirectional JSON-RPC with an explicit session."""

import asyncio
import hashlib
import itertools
import json
from abc import abstractmethod
from contextlib import suppress
from typing import Any

from agentui.engines.active_turn import ActiveTurn
from agentui.engines.errors import EngineError
from agentui.engines.process.adapter import ProcessAdapter
from agentui.engines.process.executable import Executable
from agentui.protocol.events import Retry
from agentui.protocol.turns import LaunchConfig
from agentui.system.jsonlines import Json

RETRY_TIMEOUT = 60.0  # seconds of retries without model output; some CLIs retry indefinitely

_EFFORT_LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class RpcError(EngineError):
    """A JSON-RPC error response. If uncaught, it fails the turn with the CLI's message."""

    def __init__(self, program: Executable, error: Json) -> None:
        self.code, data = error.get("code"), error.get("data")
        self.data: Json = data if isinstance(data, dict) else {"message": data}
        detail = self.data.get("message") or self.data.get("details") or error.get("message")
        self.message = format_error_line(str(detail).removeprefix("Internal error: "))
        super().__init__("failed", f"{program.command} failed: {self.message}.")


class RpcAdapter(ProcessAdapter):
    """`session` is the CLI's session id, `#`, and a digest of the instructions sent to the model.

    These CLIs fix the system prompt when a session begins, so a change is sent as a message.
    A subclass may set `settings_digest`, which follows after another `#`.
    """

    def __init__(self, program: Executable, launch: LaunchConfig) -> None:
        super().__init__(program, launch)
        self.id, _, stored_digest = (launch.session or "").partition("#")
        stored_digest, _, self.settings_digest = stored_digest.partition("#")
        self._instructions_digest = compute_digest(self.instructions)
        self.has_instructions = stored_digest == self._instructions_digest
        self.model = launch.model
        self.accepted: ActiveTurn | None = None
        self._rpc_ids = itertools.count(1)
        self._pending_rpcs: dict[int, asyncio.Future[Json]] = {}
        self._retry_timer: asyncio.TimerHandle | None = None

    @abstractmethod
    def handle_notification(self, method: str, params: Json) -> None: ...

    @abstractmethod
    def handle_request(self, turn: ActiveTurn, key: object, method: str, params: Json) -> bool:
        """Return True if the request is handled, by a call to `respond` now or later."""

    def request(self, method: str, **params: Any) -> asyncio.Future[Json]:
        """Send a request immediately. The future may raise `RpcError`, and need not be awaited."""
        request_id = next(self._rpc_ids)
        future = self._pending_rpcs[request_id] = asyncio.get_running_loop().create_future()
        future.add_done_callback(lambda done: done.cancelled() or done.exception())
        self.send_message({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return future

    def notify(self, method: str, **params: Any) -> None:
        self.send_message({"jsonrpc": "2.0", "method": method, "params": params})

    def respond(self, key: object, **result: Any) -> None:
        self.send_message({"jsonrpc": "2.0", "id": key, "result": result})

    async def ping(self) -> None:
        with suppress(RpcError):  # "method not found" is a response too
            await self.request("_agentui/ping")

    def handle_message(self, message: Json) -> None:
        method, key, params = message.get("method"), message.get("id"), message.get("params") or {}
        if method is None:  # a response; the id is ambiguous, as each side has its own sequence
            future = self._pending_rpcs.pop(key, None) if isinstance(key, int) else None
            if future is None or future.done():
                return
            if error := message.get("error"):
                future.set_exception(RpcError(self.program, error))
            else:
                future.set_result(message.get("result") or {})
        elif key is None:
            self.handle_notification(method, params)
        elif not (self.turn and self.handle_request(self.turn, key, method, params)):
            error = {"code": -32601, "message": "Not supported."}  # or the CLI would block
            self.send_message({"jsonrpc": "2.0", "id": key, "error": error})

    def mark_prompt_accepted(self, turn: ActiveTurn) -> None:
        if self.accepted is not turn:
            self.accepted = turn
            if not turn.request.compact:
                self.has_instructions = True
            parts = [
                self.id,
                self._instructions_digest if self.has_instructions else "",
                self.settings_digest,
            ]
            self.report_accepted(turn, "#".join(parts).removesuffix("#"), self.model)

    def handle_retry(self, turn: ActiveTurn, retry: Retry, timeout: float = 0) -> None:
        def fail_turn() -> None:
            self._retry_timer = None
            if self.turn is turn:
                self.end(self.program.create_outage_error(retry.cause).outcome)

        turn.emit(retry)
        if not self._retry_timer:
            self._retry_timer = asyncio.get_running_loop().call_later(
                timeout or RETRY_TIMEOUT, fail_turn
            )

    def stop_retrying(self) -> None:
        """Cancel the retry timeout, when the model responds or a new turn begins."""
        if self._retry_timer:
            self._retry_timer.cancel()
            self._retry_timer = None

    def create_login_error(self, cli_message: str = "") -> EngineError:
        return self.program.create_login_error(cli_message, self.launch.billing)

    def create_lost_session_error(self, error: RpcError) -> EngineError:
        name = self.program.command
        return EngineError(
            "lost_session", f"{name} cannot resume the conversation: {error.message}."
        )


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def format_error_line(text: str) -> str:
    """Reduce `text`, which may be the vendor's whole JSON response, to a one-line message."""
    with suppress(ValueError, LookupError, TypeError):
        text = str(json.loads(text)["error"]["message"])
    return " ".join(text.split())[:1000].rstrip(".")


def find_nearest_effort(requested: str, supported: list[str]) -> str:
    """Return the `supported` effort closest to `requested`, since levels vary by model."""
    known_efforts = [effort for effort in supported if effort in _EFFORT_LEVELS]
    if requested in supported or requested not in _EFFORT_LEVELS or not known_efforts:
        return requested
    return min(
        known_efforts,
        key=lambda effort: abs(_EFFORT_LEVELS.index(effort) - _EFFORT_LEVELS.index(requested)),
    )
