"""A conversation's messages, kept in memory and in a JSON Lines file in the state directory."""

import os
import re
import secrets
from pathlib import Path

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)

from agentui.engines.errors import EngineError
from agentui.system.files import report_write_errors, write_atomic

IMAGE_TOKENS = 1600
INTERRUPTED_RESULT = "It was interrupted, and may or may not have taken effect."


class History:
    def __init__(self, directory: Path, session: str | None) -> None:
        self.session = session or secrets.token_hex(16)
        self._file = directory / f"{self.session}.jsonl"
        self.messages: list[ModelMessage] = []
        self.used_tokens: int | None = None  # the provider's last count, plus estimates since then
        if session:
            self._load_messages()
        else:
            with report_write_errors(directory):
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    def append_message(self, message: ModelMessage) -> None:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        with report_write_errors(self._file):
            descriptor = os.open(self._file, flags, 0o600)
            size_before = os.fstat(descriptor).st_size
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(_encode_message(message))
            except OSError:  # the next message would join a partial line, and both be unreadable
                os.truncate(self._file, size_before)
                raise
        self.messages.append(message)
        if self.used_tokens is not None:
            self.used_tokens += estimate_tokens([message])

    def replace_messages(self, messages: list[ModelMessage]) -> None:
        write_atomic(self._file, b"".join(map(_encode_message, messages)), 0o600)
        self.messages, self.used_tokens = messages, None

    def answer_open_calls(self, results: dict[str, ToolReturnPart]) -> None:
        """Add a result for each call that a stop or a crash left open, as providers require."""
        last = self.messages[-1] if self.messages else None
        if isinstance(last, ModelResponse) and last.tool_calls:
            parts = [
                results.get(call.tool_call_id) or _build_interrupted_result(call)
                for call in last.tool_calls
            ]
            self.append_message(ModelRequest(parts))

    def _load_messages(self) -> None:
        try:
            if not re.fullmatch(r"\w+", self.session):
                raise ValueError
            *lines, partial_line = self._file.read_bytes().split(b"\n")
            self.messages = [ModelMessagesTypeAdapter.validate_json(line)[0] for line in lines]
        except OSError, ValueError:
            raise EngineError(
                "lost_session", f"The history in {self._file} cannot be read."
            ) from None
        if partial_line:
            self.replace_messages(self.messages)
        self.answer_open_calls({})


def estimate_tokens(messages: list[ModelMessage]) -> int:
    return sum(
        estimate_size(
            part.args_as_json_str() if isinstance(part, ToolCallPart) else get_part_content(part)
        )
        for message in messages
        for part in message.parts
    )


def get_part_content(part: object) -> object:
    return getattr(part, "content", "")


def estimate_size(value: object) -> int:
    if isinstance(value, list | tuple):
        return sum(map(estimate_size, value))
    return IMAGE_TOKENS if isinstance(value, BinaryContent) else (len(str(value).encode()) + 3) // 4


def _build_interrupted_result(call: ToolCallPart) -> ToolReturnPart:
    return ToolReturnPart(call.tool_name, INTERRUPTED_RESULT, call.tool_call_id, outcome="failed")


def _encode_message(message: ModelMessage) -> bytes:
    return ModelMessagesTypeAdapter.dump_json([message]) + b"\n"
