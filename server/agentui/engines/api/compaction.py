"""Compacts a history: first clears old tool output, then summarises the old messages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from agentui.engines.api.history import estimate_size
from agentui.protocol.text import truncate_middle
from agentui.system.resources import render_template
from agentui.tools.basic import SKILL, TODO

TRIGGER_RATIO = 0.8  # the fraction of the context window at which compaction starts
TARGET_RATIO = 0.5  # no summary is needed if clearing tool output reaches this fraction
CLEARED = "[Cleared to save room.]"
_MIN_CLEARED_TOKENS = 50  # smaller results are not worth clearing
_MAX_ENTRY_LENGTH = 4000  # characters of a tool call or result that the summariser reads


def split_history(messages: list[ModelMessage]) -> tuple[list[ModelMessage], list[ModelMessage]]:
    """Return the old messages, and the trailing ones that the model has not answered yet."""
    for index in reversed(range(len(messages))):
        if isinstance(last := messages[index], ModelResponse):
            split_index = index if last.tool_calls else index + 1
            return messages[:split_index], messages[split_index:]
    return messages[:-1], messages[-1:]


def clear_tool_output(messages: list[ModelMessage]) -> list[ModelMessage]:
    def clear(part: Any) -> Any:
        is_clearable = isinstance(part, ToolReturnPart) and part.tool_name not in (
            TODO.name,
            SKILL.name,
        )
        return (
            CLEARED
            if is_clearable and estimate_size(part.content) > _MIN_CLEARED_TOKENS
            else part.content
        )

    return _map_content(messages, clear)


def remove_images(messages: list[ModelMessage]) -> list[ModelMessage]:
    return _map_content(messages, lambda part: _convert_to_text(part.content))


def _map_content(
    messages: list[ModelMessage], transform: Callable[[Any], Any]
) -> list[ModelMessage]:
    def transform_part(part: Any) -> Any:
        return replace(part, content=transform(part))

    return [
        replace(message, parts=[*map(transform_part, message.parts)])
        if isinstance(message, ModelRequest)
        else message
        for message in messages
    ]


def build_summary_request(messages: list[ModelMessage], focus: str, window: int) -> ModelRequest:
    """Render `messages` as one prompt that fits `window`, even if they are not a valid history."""
    entries = []
    for part in (part for message in messages for part in message.parts):
        match part:
            case UserPromptPart():
                entries.append(f"User: {_convert_to_text(part.content)}")
            case TextPart():
                entries.append(f"You: {part.content}")
            case ToolCallPart():
                call = truncate_middle(part.args_as_json_str(), _MAX_ENTRY_LENGTH)
                entries.append(f"You called {part.tool_name}: {call}")
            case ToolReturnPart():
                entries.append(
                    f"Result: {truncate_middle(_convert_to_text(part.content), _MAX_ENTRY_LENGTH)}"
                )
    transcript = truncate_middle("\n\n".join(entries), 2 * window)
    return ModelRequest.user_text_prompt(
        render_template("api/summarise.md", text=transcript, keep=focus)
    )


def build_summary_message(messages: list[ModelMessage], summary: str) -> ModelRequest:
    """Build the message that replaces `messages`. It keeps the latest task list verbatim."""
    todos = ""
    for message in messages:
        if isinstance(message, ModelRequest):
            todos = (message.metadata or {}).get("todos", todos)
            for part in message.parts:
                match part:
                    case ToolReturnPart(tool_name=TODO.name, outcome="success"):
                        todos = str(part.content)
    text = render_template("api/summary.md", summary=summary, todos=todos)
    return ModelRequest([UserPromptPart(text)], metadata={"todos": todos})


def _convert_to_text(content: object) -> str:
    if isinstance(content, list | tuple):
        return "\n".join(map(_convert_to_text, content))
    return "[An image was here.]" if isinstance(content, BinaryContent) else str(content)
