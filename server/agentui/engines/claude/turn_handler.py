"""One turn's messages to and from claude."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from agentui.engines.active_turn import CANCELLED, COMPACTED, ActiveTurn
from agentui.engines.claude import parsing, tools
from agentui.engines.claude.content_blocks import ContentBlockStream
from agentui.engines.errors import EngineError
from agentui.engines.images import read_base64
from agentui.engines.process.adapter import ProcessAdapter
from agentui.protocol.events import Answer, Attachment, Context, Limits, Notice, ToolCall
from agentui.protocol.turns import KeepAlive, Steer, Steered, TurnOutcome
from agentui.system.jsonlines import Json

_AFTER_PROMPT_HOOKS = ("stream_event", "assistant", "result")


@dataclass
class CachedSessionInfo:
    """What the CLI says only now and then, and so is kept from turn to turn."""

    plan: Json = field(default_factory=dict)
    context_size: int | None = None


class ClaudeTurnHandler:
    """A steer that comes during the last reply makes the CLI take another turn of its own.

    So this turn ends when the CLI has given a result and holds no message that is still to start.
    """

    def __init__(self, adapter: ProcessAdapter, turn: ActiveTurn, known: CachedSessionInfo) -> None:
        self._adapter = adapter
        self._turn = turn
        self._known = known
        self.reply = ContentBlockStream(turn)
        self._queued: dict[str, str | None] = {}  # by uuid: a steer's id, or none for the prompt
        self._working = False
        self._outcome = CANCELLED
        self._model: str | None = None
        self._calls: dict[str, ToolCall] = {}  # those with no result yet
        self._call_directories: dict[str, Path] = {}  # by call; only the hook reports them
        self._tokens: dict[str, int] = {}  # of the latest request
        self._error: str | None = None
        self._remark = ""  # the CLI's own latest words in place of the model's
        self._compacted = False
        self._session: str | None = None  # from `init`, until the prompt is accepted
        self._hook_reason: str | None = None
        self._handlers: dict[str, Callable[[Json], None]] = {
            "stream_event": self._stream_event,
            "assistant": self._assistant,
            "user": self._user,
            "system": self._system,
            "command_lifecycle": self._lifecycle,
            "rate_limit_event": self._rate_limit,
            "tool_progress": lambda message: turn.emit(KeepAlive()),
            "control_cancel_request": lambda message: turn.withdraw_question(message["request_id"]),
            "result": self._result,
        }

    def send_prompt(self) -> None:
        request = self._turn.request
        if request.compact:
            self._send(f"/compact {request.prompt}".strip(), None, as_text=False)
        else:
            self._send(_content(request.prompt, request.images), None)

    def steer(self, steer: Steer) -> None:
        try:
            self._send(_content(steer.text, steer.images), steer.id)
        except EngineError as failed:  # no reason to end the work that is going on
            self._turn.emit(Notice(text=str(failed)))

    def handle_message(self, message: Json) -> None:
        # A hook's verdict on the prompt follows `init`, and precedes the first request.
        is_status = message.get("subtype") == "status"
        if self._session and (is_status or message.get("type") in _AFTER_PROMPT_HOOKS):
            self._adapter.report_accepted(self._turn, self._session, self._model)
            self._session = None
        if handler := self._handlers.get(message.get("type", "")):
            handler(message)

    def handle_hook_callback(self, use: Json, respond: Callable[[Json], None]) -> None:
        turn = self._turn
        self._call_directories[use["tool_use_id"]] = Path(use["cwd"])
        self._adapter.sequencer.run_in_thread(
            partial(tools.check_tool_use, turn, use),
            lambda response: respond(tools.FORCE_APPROVAL if turn.is_stopped else response),
        )

    def handle_permission_request(
        self, key: str, request: Json, respond: Callable[[Json], None]
    ) -> None:
        turn, call = self._turn, request.get("tool_use_id", key)
        # The CLI may have changed the input since it announced the call, or a hook may have.
        tool = tools.describe_tool_call(
            turn.request.launch, call, request["tool_name"], request["input"]
        )
        if announced := self._calls.get(call):
            tool = replace(tool, within=announced.within)
        cwd = self._call_directories.pop(call, turn.request.launch.cwd)

        def reply(answer: Answer) -> None:
            respond(tools.build_permission_response(turn, tool, answer))

        if tool.name == "AskUserQuestion":
            turn.ask_user(key, list(map(tools.parse_choice, tool.input["questions"])), reply)
        elif not tools.is_listed(turn.request.launch, tool.name):
            reply(Answer(allow=False, message="That tool is not among this agent's `tools`."))
        else:
            self._adapter.sequencer.run_in_thread(
                partial(tools.judge_request, turn, request, cwd),
                lambda result: turn.request_approval(key, tool, result[0], reply, result[1]),
            )

    def _send(self, content: str | list[Json], steer: str | None, as_text: bool = True) -> None:
        key = str(uuid.uuid4())
        self._queued[key] = steer
        # Without `client_composed` the CLI runs a leading `/command` and reads in any `@path`.
        message = {"role": "user", "content": content}
        self._adapter.send_message(
            {"type": "user", "uuid": key, "client_composed": as_text, "message": message}
        )

    def _stream_event(self, message: Json) -> None:
        event = message["event"]
        if "abandoned_blocks" in message:
            self.reply.abandon_message()
        elif event["type"] == "content_block_start":
            self.reply.handle_block_start(event["content_block"])
        elif event["type"] == "message_delta":
            self._tokens |= parsing.parse_request_tokens(event.get("usage", {}))
            reason = event["delta"].get("stop_reason")
            self.reply.handle_stop_reason(reason)
            if reason == "tool_use":
                self._report_context()

    def _assistant(self, message: Json) -> None:
        body, within = message["message"], message.get("parent_tool_use_id")
        if not within and (message.get("error") or body.get("model") == "<synthetic>"):
            self._error = message.get("error")
            self._remark = " ".join(block.get("text", "") for block in body["content"])
            return
        for block in body["content"]:
            if not within:  # a sub-agent's words are not the agent's, and its tags must not count
                self.reply.handle_complete_block(block)
            if block["type"] == "tool_use":
                launch = self._turn.request.launch
                tool = tools.describe_tool_call(launch, block["id"], block["name"], block["input"])
                tool.within = within
                self._calls[tool.call] = tool
                self._turn.emit_tool_call(tool)
        if not within:
            self._tokens = parsing.parse_request_tokens(body.get("usage", {}))
            if body.get("stop_reason"):
                self.reply.handle_stop_reason(body["stop_reason"])

    def _user(self, message: Json) -> None:
        content = message["message"]["content"]
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_result" and self._calls.pop(block["tool_use_id"], None):
                self._turn.emit(tools.parse_tool_result(block))

    def _system(self, message: Json) -> None:
        match message.get("subtype"):
            case "init" if self._model is None:
                self._model = message.get("model", "")
                self._session = message["session_id"]
            case "informational" if outcome := message.get("prompt_submit_outcome"):
                self._hook_reason = outcome.get("reason")
                if not outcome.get("prompt_kept"):
                    self._session = None
            case "api_retry":
                self._turn.emit(parsing.parse_retry(message))
            case "compact_boundary":
                self._compact(message.get("compact_metadata", {}))
            case "thinking_tokens" | "status":
                self._turn.emit(KeepAlive())

    def _compact(self, sizes: Json) -> None:
        self._compacted = True
        self._turn.emit(Notice(kind="compacted", text=COMPACTED))
        self._tokens = parsing.parse_request_tokens({"input_tokens": sizes.get("post_tokens")})
        self._report_context()

    def _lifecycle(self, message: Json) -> None:
        if message["command_uuid"] not in self._queued or message["state"] == "queued":
            return
        steer = self._queued.pop(message["command_uuid"])
        if message["state"] == "started":
            self._working = True
            if steer:
                self.reply.close()
                self._turn.emit(Steered(steer))
        self._settle()

    def _rate_limit(self, message: Json) -> None:
        self._known.plan = message["rate_limit_info"]
        if windows := parsing.parse_usage_windows(self._known.plan):
            self._turn.emit(Limits(engine="claude", windows=windows))

    def _result(self, result: Json) -> None:
        self._working = False
        for key in result.get("user_message_uuids", []):
            self._queued.pop(key, None)
        size = result.get("modelUsage", {}).get(self._model, {}).get("contextWindow")
        self._known.context_size = size or self._known.context_size
        self._turn.emit(parsing.parse_usage(result))
        self._report_context()
        if self._turn.request.compact and not self._compacted:  # which the CLI calls a success
            result = {**result, "is_error": True, "result": self._remark or result.get("result")}
        if result.get("is_error"):
            program = self._adapter.program
            self._turn.finish(parsing.parse_failure(program, result, self._error, self._known.plan))
        elif message := parsing.describe_hook_stop(result, self._hook_reason):
            self._turn.finish(TurnOutcome("error", "failed", message))
        else:
            self._outcome = TurnOutcome("ok")
            self._settle()

    def _settle(self) -> None:
        if not self._working and not self._queued:
            self._turn.finish(self._outcome)

    def _report_context(self) -> None:
        if used := sum(self._tokens.values()):
            self._turn.emit(Context(used=used, size=self._known.context_size))


def _content(text: str, images: Sequence[Attachment]) -> str | list[Json]:
    if not images:
        return text
    return [*map(_image, images), *([{"type": "text", "text": text}] if text else [])]


def _image(image: Attachment) -> Json:
    source = {"type": "base64", "media_type": image.media_type, "data": read_base64(image)}
    return {"type": "image", "source": source}
