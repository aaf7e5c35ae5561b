"""Converts claude's stream of content blocks into messages, handling truncation and retries."""

from typing import Literal

from agentui.engines.active_turn import ActiveTurn
from agentui.protocol.events import Delta, Withdrawn
from agentui.protocol.turns import KeepAlive, MessageEnded
from agentui.system.jsonlines import Json

Role = Literal["assistant", "thinking"]

_ROLES: dict[str, Role] = {"text": "assistant", "thinking": "thinking"}
_KEEP_ALIVE = KeepAlive()


class ContentBlockStream:
    """Each block is one message, except text that the CLI continues after `max_tokens`."""

    def __init__(self, turn: ActiveTurn) -> None:
        self._turn = turn
        self._is_message_open = False  # text was emitted since the last message boundary
        self._completed_texts: list[str] = []  # the complete text blocks of the open message
        self._is_truncated = False  # the open message will be continued
        self._streaming_role: Role | None = None  # of the incomplete block that has emitted deltas
        self._buffered_text = ""

    def handle_delta(self, delta: Json) -> None:
        """Buffer text until `flush`, so that all the lines of one read emit one `Delta`."""
        if text := delta.get("text"):
            self._streaming_role = "assistant"
            self._buffered_text += text
            return
        self.flush()
        if text := delta.get("thinking"):
            self._streaming_role = "thinking"
            self._turn.emit(Delta(role="thinking", text=text))
        else:
            self._turn.emit(_KEEP_ALIVE)

    def flush(self) -> None:
        if text := self._buffered_text:
            self._buffered_text = ""
            self._turn.emit(Delta(text=text))

    def handle_block_start(self, block: Json) -> None:
        if block["type"] in _ROLES and not self._is_truncated:
            self.close()

    def handle_complete_block(self, block: Json) -> None:
        """Handle a `block` that the CLI has saved. A non-streaming retry sends no deltas for it."""
        role = _ROLES.get(block["type"])
        text = block[block["type"]] if role else ""
        if role and text and not self._streaming_role:
            self.handle_block_start(block)
            self._turn.emit(Delta(role=role, text=text))
        self._streaming_role = None
        self._is_message_open |= bool(text)
        if role == "assistant":
            self._completed_texts.append(text)
            self._is_truncated = False
        elif block["type"] == "tool_use":  # a tool call is itself a message boundary
            self._reset()

    def handle_stop_reason(self, reason: str | None) -> None:
        self._is_truncated = reason == "max_tokens" and bool(self._completed_texts)

    def abandon_message(self) -> None:
        if self._streaming_role and not self._turn.cancelled:
            self._turn.emit(Withdrawn(role=self._streaming_role))
            if self._streaming_role == "assistant" and self._completed_texts:
                self._turn.emit(Delta(text="".join(self._completed_texts)))
        self._streaming_role = None

    def close(self) -> None:
        if self._is_message_open:
            self._turn.emit(MessageEnded())
        self._reset()

    def _reset(self) -> None:
        self._is_message_open = self._is_truncated = False
        self._completed_texts.clear()
