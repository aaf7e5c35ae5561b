"""Runs a reply's tool calls, checking each against the agent's permission."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from secrets import token_hex

from pydantic_ai.messages import INVALID_JSON_KEY, BinaryContent, ToolCallPart, ToolReturnPart

from agentui.engines import diffs, permissions
from agentui.engines.active_turn import ActiveTurn, format_tool_title
from agentui.engines.api.history import estimate_size
from agentui.engines.api.middleware import Middleware, ToolUse, chain_hooks
from agentui.protocol.errors import Conflict, Invalid, NotFound, Refusal
from agentui.protocol.events import Answer, Choice, ToolCall, ToolResult
from agentui.protocol.text import truncate_middle
from agentui.protocol.turns import ToolUsage
from agentui.system.files import resolve_symlinks
from agentui.system.jsonlines import Json
from agentui.tools.context import ToolContext
from agentui.tools.redaction import redact_secrets
from agentui.tools.tool import FileAccess, Preview, Result, Tool

MAX_RESULT_LENGTH = 30_000  # characters
MAX_PARALLEL = 8

_TITLE_ARGUMENTS = ("command", "file_path", "pattern", "url", "query")


class ToolExecutor:
    def __init__(
        self,
        turn: ActiveTurn,
        context: ToolContext,
        tools: Mapping[str, Tool],
        secrets: Sequence[str],
        middleware: Sequence[Middleware],
    ) -> None:
        self._turn, self._launch, self._tools = turn, turn.request.launch, tools
        self._context = replace(context, ask=self._ask_user)
        self._secrets, self._middleware = secrets, middleware
        self._semaphore = asyncio.Semaphore(MAX_PARALLEL)
        self._approval_seconds: dict[str, float] = {}  # time spent waiting for the user, by call id
        self.results: dict[str, ToolReturnPart] = {}  # by call id, for finished calls

    async def run_calls(self, calls: list[ToolCallPart], window: int) -> None:
        """Run `calls` in order, except that adjacent `parallel` tools run concurrently."""
        limit = min(MAX_RESULT_LENGTH, window)  # at most about a quarter of the window

        def is_parallel(call: ToolCallPart) -> bool:
            return call.tool_name in self._tools and self._tools[call.tool_name].parallel

        for run_concurrently, adjacent_calls in groupby(calls, is_parallel):
            async with asyncio.TaskGroup() as group:
                for call in adjacent_calls:
                    if run_concurrently:
                        group.create_task(self._run_call(call, limit))
                    else:
                        await self._run_call(call, limit)

    async def _run_call(self, call: ToolCallPart, limit: int) -> None:
        id, name = token_hex(8), call.tool_name  # some servers use the same ids in every reply
        use = ToolUse(name, call.args_as_dict())
        async with self._semaphore:
            started_at = time.monotonic()
            hooks = [middleware.tool for middleware in self._middleware]
            try:
                result = await chain_hooks(hooks, partial(self._authorize_and_run, id))(use)
            except Refusal as refusal:
                result = Result(str(refusal), failed=True)
            except Exception as error:
                result = Result(f"{type(error).__name__}: {error}", failed=True)
        if id not in self._approval_seconds:
            self._emit_call(id, use, None)
        seconds = time.monotonic() - started_at - self._approval_seconds[id]
        text = truncate_middle(redact_secrets(result.text, self._secrets), limit)
        images = [BinaryContent(data, media_type=media_type) for media_type, data in result.images]
        content = [text, *images] if images else text
        self.results[call.tool_call_id] = ToolReturnPart(
            name, content, call.tool_call_id, outcome="failed" if result.failed else "success"
        )
        self._turn.emit(ToolResult(call=id, output=text, failed=result.failed))
        if name in self._tools:
            self._turn.emit(ToolUsage(name, seconds, estimate_size(content)))

    async def _authorize_and_run(self, id: str, use: ToolUse) -> Result:
        if (tool := self._tools.get(use.name)) is None:
            raise NotFound(f"You have no tool {use.name!r}. You have: {', '.join(self._tools)}.")
        if INVALID_JSON_KEY in use.arguments:
            raise Invalid("The arguments were cut off or are not JSON. If long, split them.")
        values = tool.check(use.arguments)
        access = tool.access(self._context, **values) if tool.access else None
        try:
            preview = await self._build_preview(tool, values)
        except Refusal:
            # An error such as "`old_string` is not in the file" reveals the file's content.
            if access and await asyncio.to_thread(self._judge_access, access) == "ask":
                verdict = await asyncio.to_thread(
                    permissions.judge_edit, self._launch, [access.path]
                )
                await self._require_approval(id, self._emit_call(id, use, None), verdict)
            raise
        call_event = self._emit_call(id, use, preview)
        verdict, pattern = await asyncio.to_thread(self._judge_call, tool, values, preview, access)
        await self._require_approval(id, call_event, verdict, pattern)
        if verdict == "ask" and preview != await self._build_preview(tool, values):
            raise Conflict("The file changed while the person was asked. Read it again.")
        return await tool.run(self._context, values)

    async def _require_approval(
        self,
        id: str,
        call_event: ToolCall,
        verdict: permissions.Verdict,
        pattern: str | None = None,
    ) -> None:
        started_at = time.monotonic()
        answer_future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._turn.request_approval(
            id, call_event, verdict, partial(_resolve_future, answer_future), pattern
        )
        answer = await answer_future
        self._approval_seconds[id] += time.monotonic() - started_at
        if not answer.allow:
            raise Invalid(answer.message or "The person said no.")

    async def _build_preview(self, tool: Tool, values: Json) -> Preview | None:
        return (
            await asyncio.to_thread(tool.preview, self._context, **values) if tool.preview else None
        )

    def _emit_call(self, id: str, use: ToolUse, preview: Preview | None) -> ToolCall:
        texts = {key: value for key, value in use.arguments.items() if isinstance(value, str)}
        subject = next((texts[key] for key in (*_TITLE_ARGUMENTS, *texts) if key in texts), "")
        diff = None
        if preview:
            label = diffs.format_path_label(self._launch.root, preview.path)
            diff = redact_secrets(
                diffs.build_unified_diff(label, preview.before, preview.after), self._secrets
            )
        title = format_tool_title(self._launch, subject)
        call_event = ToolCall(call=id, name=use.name, title=title, input=use.arguments, diff=diff)
        if id not in self._approval_seconds:
            self._approval_seconds[id] = 0.0
            self._turn.emit_tool_call(replace(call_event))
        return call_event

    def _judge_call(
        self, tool: Tool, values: Json, preview: Preview | None, access: FileAccess | None
    ) -> tuple[permissions.Verdict, str | None]:
        launch = self._launch
        match tool.effect:
            case "read":
                return self._judge_access(access) if access else "allow", None
            case "edit":
                paths = [item.path for item in (preview, access) if item]
                verdict = permissions.judge_edit(launch, paths)
                protects_secrets = verdict == "allow" and launch.permission != "full"
                return "ask" if protects_secrets and preview and self._removes_secret(
                    preview
                ) else verdict, None
            case "command":
                return permissions.judge_shell(launch, values["command"], self._turn.granted)
            case "remote" if tool.name == "WebFetch":  # which can send anything anywhere
                return permissions.judge_other(launch), None
            case "remote":
                allowed = tool.name in (*launch.allow, *self._turn.granted)
                return "allow" if allowed else permissions.judge_other(launch), tool.name
        if launch.permission == "plan":
            return "deny", None
        return "ask" if launch.permission == "ask" else "allow", None

    def _judge_access(self, access: FileAccess) -> permissions.Verdict:
        if access.pattern is None:
            # The tool confines the path, and a user's skill is outside the project.
            launch = replace(self._launch, cwd=resolve_symlinks(access.path).parent)
            return permissions.judge_read(launch, [access.path])
        return permissions.judge_search(
            self._launch,
            [access.path],
            access.pattern,
            ignored=False,
            globs=[access.glob],
            ignore_case=access.ignore_case,
        )

    def _removes_secret(self, preview: Preview) -> bool:
        """Return whether the edit deletes a secret, which neither the model nor git can restore."""
        return any(
            secret in preview.before and secret not in preview.after for secret in self._secrets
        )

    async def _ask_user(self, choice: Choice) -> Answer:
        answer_future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._turn.ask_user(answer_future, [choice], partial(_resolve_future, answer_future))
        return await answer_future


def _resolve_future(future: asyncio.Future[Answer], answer: Answer) -> None:
    if not future.done():
        future.set_result(answer)
