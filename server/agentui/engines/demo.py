"""A scripted engine that demonstrates real dispatches without a CLI.

An agent with workers sends each a task and then gathers their results. One without reads a file
and lists its TODO comments. The reply templates are in `templates/scripted/`.
"""

import asyncio
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentui.engines.base import Emit, Inbox
from agentui.protocol.engine_info import Capabilities, EngineInfo
from agentui.protocol.errors import Refusal
from agentui.protocol.events import Delta, ToolCall, ToolResult
from agentui.protocol.turns import (
    Accepted,
    Cancel,
    LaunchConfig,
    MessageEnded,
    TurnOutcome,
    TurnRequest,
)
from agentui.system.files import confine_path
from agentui.system.resources import render_template

_WORKER_LINE = re.compile(r"^- ([\w-]+)(?:: (.*))?$", re.MULTILINE)
_RESULT_TAG = re.compile(r'<dispatch_result from="([^"<]*)"[^<>]*? status="(\w+)"[^<>]*>')
_FOOTNOTE = re.compile(r"^\*Scripted: .*\*$", re.MULTILINE)
_TODO = re.compile(r"\bTODO\b:?(.*)")
_MAX_FILE_BYTES = 200_000
_MAX_TODOS = 10
_MAX_DELTAS = 120  # per message: a longer text uses larger deltas, which bounds its duration


class DemoEngine:
    name = "demo"
    capabilities = Capabilities(scripted=True, tools=True)

    def __init__(self, pause: float = 0.03) -> None:
        self._delta_interval = pause  # seconds between deltas

    def warm(self, launch: LaunchConfig) -> None:
        """There is no process to start."""

    async def discover(self) -> EngineInfo:
        return EngineInfo(name=self.name, abilities=self.capabilities, installed=True)

    async def run_turn(self, request: TurnRequest, inbox: Inbox, emit: Emit) -> TurnOutcome:
        # Reporting a session prevents a recap, whose old results would be parsed as new.
        emit(Accepted(request.launch.session or str(uuid.uuid4())))
        try:
            await _ScriptedTurn(request, inbox, emit, self._delta_interval).run()
        except _TurnCancelledError:
            return TurnOutcome("cancelled")
        return TurnOutcome("ok")


class _TurnCancelledError(Exception):
    pass


@dataclass
class _ScriptedTurn:
    request: TurnRequest
    inbox: Inbox
    emit: Emit
    delta_interval: float

    async def run(self) -> None:
        launch = self.request.launch
        workers, results = _parse_workers(launch.instructions), _parse_results(self.request.prompt)
        await self._stream_template("thinking", "thinking", workers=workers, results=results)
        if results:
            await self._stream_template("assistant", "summary", results=results)
            return
        await self._call_tool("Glob", "*", lambda: _list_directory(launch.cwd))
        if workers:
            await self._stream_template(
                "assistant", "dispatch", agent=launch.agent, workers=workers
            )
            return
        file = _select_file(launch)
        text = (
            await self._call_tool("Read", file, lambda: _read_file(launch.cwd, file))
            if file
            else None
        )
        lines = (text or "").splitlines()
        todo_matches = [(number, _TODO.search(line)) for number, line in enumerate(lines, 1)]
        await self._stream_template(
            "assistant",
            "report",
            file=_escape_table_cell(file) if file and text is not None else None,
            lines=len(lines),
            todos=[
                (number, _escape_table_cell(match[1])) for number, match in todo_matches if match
            ][:_MAX_TODOS],
        )

    async def _stream_template(
        self, role: Literal["assistant", "thinking"], template: str, **values: object
    ) -> None:
        words = re.findall(r"\s*\S+", render_template(f"scripted/{template}.md", **values))
        words_per_delta = len(words) // _MAX_DELTAS + 1
        for start in range(0, len(words), words_per_delta):
            await self._sleep_and_check_cancel()
            self.emit(Delta(role=role, text="".join(words[start : start + words_per_delta])))
        self.emit(MessageEnded())

    async def _call_tool(self, tool: str, target: str, run_tool: Callable[[], str]) -> str | None:
        """Return the output, or None if `run_tool` failed or the agent's `tools` lack `tool`."""
        tools = self.request.launch.tools
        if tools is not None and tool not in tools:
            return None
        call = uuid.uuid4().hex
        key = "file_path" if tool == "Read" else "pattern"
        self.emit(ToolCall(call=call, name=tool, title=target, input={key: target}))
        try:
            output = await asyncio.to_thread(run_tool)
        except (OSError, Refusal) as error:
            self.emit(ToolResult(call=call, output=str(error), failed=True))
            return None
        self.emit(ToolResult(call=call, output=output))
        return output

    async def _sleep_and_check_cancel(self) -> None:
        await asyncio.sleep(self.delta_interval)
        while not self.inbox.empty():
            if isinstance(self.inbox.get_nowait(), Cancel):
                raise _TurnCancelledError


def _parse_workers(instructions: str) -> list[tuple[str, str]]:
    _, heading, worker_list = f"\n{instructions}".rpartition("\nYour workers:\n")
    first_paragraph = worker_list.partition("\n\n")[0] if heading else ""
    return [
        (name, _escape_table_cell(role)) for name, role in _WORKER_LINE.findall(first_paragraph)
    ]


def _parse_results(prompt: str) -> list[dict[str, str]]:
    blocks = prompt.split("</dispatch_result>")[:-1]
    return [
        {
            "agent": _escape_table_cell(tag[1]),
            "status": tag[2],
            "text": _FOOTNOTE.sub("", block[tag.end() :]).strip().replace("<", "&lt;"),
        }
        for block in blocks
        if (tag := _RESULT_TAG.search(block))
    ]


def _escape_table_cell(text: str) -> str:
    """Truncate untrusted `text`, and escape tags, code spans and table separators in it."""
    return re.sub(r"[<`|&]", lambda match: f"&#{ord(match[0])};", text.strip()[:120])


def _select_file(launch: LaunchConfig) -> str | None:
    """Return the first existing file that the instructions name in backticks, or the README."""
    names = [*re.findall(r"`(\w[\w./-]{0,200})`", launch.instructions), "README.md"]
    return next((name for name in names if (launch.cwd / name).is_file()), None)


def _list_directory(directory: Path) -> str:
    names = sorted(path.name for path in directory.iterdir() if not path.name.startswith("."))
    return "\n".join(names[:200]).encode(errors="replace").decode()


def _read_file(directory: Path, name: str) -> str:
    path = confine_path(directory, name)
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise Refusal(f"{name} is too large for the demo to read.")
    return path.read_text("utf-8-sig", errors="replace")
