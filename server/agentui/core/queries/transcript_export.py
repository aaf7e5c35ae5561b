"""Exports a conversation as a file."""

import re
from collections.abc import AsyncIterator
from typing import Literal

from agentui.protocol.codec import encode
from agentui.protocol.records import Conversation
from agentui.store import transcripts
from agentui.store.database import Database
from agentui.system.resources import render_template

ExportFormat = Literal["markdown", "jsonl"]
SUFFIXES: dict[ExportFormat, str] = {"markdown": "md", "jsonl": "jsonl"}


async def export_conversation(
    database: Database, conversation: Conversation, format: ExportFormat
) -> AsyncIterator[str]:
    if format == "markdown":
        yield f"# {conversation.agent}: {conversation.title}\n\n"
    async for event in transcripts.iter_transcript(database, conversation.id):
        if format == "jsonl":
            yield encode(event) + "\n"
        else:
            yield render_template("exports/conversation.md", event=event, fenced=_format_code_block)


def _format_code_block(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
