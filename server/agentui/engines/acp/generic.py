"""Any ACP agent that has no adapter of its own.

copilot reports failures and retries as ordinary message chunks, followed by `end_turn`. Only its
own events tell those from the model's text. A registry entry can start it under any name, so
every agent is sent the subscription, which the others ignore.
"""

from agentui.engines.acp.adapter import AcpAdapter
from agentui.engines.active_turn import ActiveTurn
from agentui.engines.process.adapter import ProcessAdapter
from agentui.engines.process.jsonrpc import RpcError
from agentui.protocol.events import Notice, Retry
from agentui.system.jsonlines import Json

_COPILOT = "github.com/copilot"
_CHUNK_PREFIXES = {"session.error": "Error", "session.warning": "Warning", "session.info": "Info"}


class GenericAdapter(AcpAdapter):
    _duplicate_chunk: str | None = None  # the text with which copilot repeats its latest event

    def get_client_capabilities(self) -> Json:
        return {"_meta": {_COPILOT: {"events": list(_CHUNK_PREFIXES)}}}

    async def ping(self) -> None:
        """An unknown agent may not read requests during a tool call, so it is sent none."""
        await ProcessAdapter.ping(self)

    def handle_extension(self, turn: ActiveTurn, method: str, params: Json) -> None:
        if method != f"{_COPILOT}/sessionEvent" or params["type"] not in _CHUNK_PREFIXES:
            return
        event = params["data"]
        message = event.get("message", "")
        self._duplicate_chunk = f"{_CHUNK_PREFIXES[params['type']]}: {message}"
        if params["type"] == "session.error" and not params.get("agentId"):
            error = RpcError(self.program, {"code": event.get("statusCode"), "message": message})
            self.failure = self.explain_error(error)
        elif event.get("infoType") == "model_retry":
            self.withdraw_message(turn)
            self.handle_retry(turn, Retry(cause=message))
        else:
            turn.emit(Notice(text=message))

    def handle_update(self, turn: ActiveTurn, update: Json) -> None:
        is_chunk = update.get("sessionUpdate") == "agent_message_chunk"
        if is_chunk and self._duplicate_chunk:
            duplicate, self._duplicate_chunk = self._duplicate_chunk, None
            if update["content"].get("text", "").startswith(duplicate):
                return
        super().handle_update(turn, update)
