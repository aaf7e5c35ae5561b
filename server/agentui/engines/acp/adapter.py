"""The base adapter for one ACP agent process. Subclasses add CLI-specific behaviour."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from agentui.engines.acp import tools
from agentui.engines.acp.questions import list_options, parse_question, select_option
from agentui.engines.acp.settings import SessionSettings
from agentui.engines.active_turn import ActiveTurn
from agentui.engines.errors import EngineError
from agentui.engines.images import read_base64
from agentui.engines.permissions import Verdict
from agentui.engines.process.executable import Executable
from agentui.engines.process.jsonrpc import (
    RpcAdapter,
    RpcError,
    compute_digest,
    find_nearest_effort,
)
from agentui.protocol.engine_info import ModelInfo
from agentui.protocol.events import Answer, Choice, Context, Delta, Usage, Withdrawn
from agentui.protocol.turns import KeepAlive, LaunchConfig, MessageEnded, TurnOutcome
from agentui.system.jsonlines import Json
from agentui.system.resources import render_template

Role = Literal["assistant", "thinking"]

AUTH_REQUIRED = -32000

_ROLES: dict[str, Role] = {"agent_message_chunk": "assistant", "agent_thought_chunk": "thinking"}
_EARLY_STOP_REASONS = {
    "max_tokens": "it ran out of tokens",
    "max_turn_requests": "it reached its limit of steps, or was repeating itself",
    "refusal": "its model refused",
    "cancelled": "it cancelled the turn itself",
}


class AcpAdapter(RpcAdapter):
    _settings: SessionSettings  # once the session is open

    def __init__(self, arguments: Sequence[str], program: Executable, launch: LaunchConfig) -> None:
        super().__init__(program, launch)
        self._arguments = arguments
        self._agent_capabilities: Json = {}
        self._is_prompting = False  # otherwise a chunk is replayed history or CLI output
        self._open_message: tuple[Role, object] | None = None  # the open message's role and id
        self._calls: dict[str, tools.AcpToolCall] = {}
        self._denials: list[Answer] = []
        self._context_tokens = 0
        self._answer_prompt: str | None = None  # an answer that no option could carry
        self._is_answer_typed = False
        # Reported out of band; cleared if the model continues.
        self.failure: EngineError | None = None

    # Extension points for subclasses.

    def build_arguments(self) -> list[str]:
        return list(self._arguments)

    def get_client_capabilities(self) -> Json:
        return {}

    def build_session_params(self) -> Json:
        """Return additional parameters for creating or resuming a session."""
        return {}

    def build_prompt_params(self, text: str) -> Json:
        return {"prompt": [{"type": "text", "text": text}]}

    def normalize_tool_fields(self, update: Json) -> Json:
        """Return the tool call fields in `update`, converted to standard ACP semantics."""
        return update

    def handle_model_change(self) -> None:
        """Called after the session's model has been set."""

    def can_select_effort(self, defaults: SessionSettings) -> bool:
        """Whether selecting `defaults.effort` gives the behaviour of a new session."""
        return defaults.effort in defaults.list_efforts()

    def handle_extension(self, turn: ActiveTurn, method: str, params: Json) -> None:
        """Handle a CLI-specific notification."""

    def get_stop_reason(self, result: Json) -> str:
        return str(result.get("stopReason", "end_turn"))

    def parse_usage(self, result: Json) -> Usage | None:
        return parse_token_counts(result["usage"]) if result.get("usage") else None

    def parse_http_status(self, error: RpcError) -> int | None:
        """Return the HTTP status that caused `error`, if it is known."""
        return error.code if isinstance(error.code, int) and error.code > 0 else None

    @property
    def allows_sub_agents(self) -> bool:
        """A sub-agent has settings of its own, and ACP does not carry its requests."""
        launch = self.launch
        return launch.sub_agents and launch.permission == "full" and launch.tools is None

    # The session.

    async def initialize(self) -> None:
        capabilities = self.get_client_capabilities()
        response = await self.request(
            "initialize", protocolVersion=1, clientCapabilities=capabilities
        )
        self._agent_capabilities = response.get("agentCapabilities") or {}
        agent_info = response.get("agentInfo") or {
            "version": response.get("_meta", {}).get("agentVersion")
        }
        self.program.check_version(agent_info.get("version"))

    async def list_models(self) -> list[ModelInfo]:
        session = await self._request_session("session/new")
        return SessionSettings(self, session["sessionId"], session).list_models()

    async def open_session(self) -> None:
        supports_resume = "resume" in self._agent_capabilities.get("sessionCapabilities", {})
        if self.id:
            # Unlike `session/load`, `session/resume` does not replay the history.
            method = "session/resume" if supports_resume else "session/load"
            try:
                session = await self._request_session(method, sessionId=self.id)
            except RpcError as error:
                raise self.create_lost_session_error(error) from error
        else:
            session = await self._request_session("session/new")
            self.id = session["sessionId"]
        await self.apply_settings(session)

    async def apply_settings(self, session: Json) -> None:
        """Applies the launch's model and effort, or for an unset one, that of a new session."""
        settings = self._settings = SessionSettings(self, self.id, session)
        model, effort = self.launch.model, self.launch.effort
        defaults = None
        needs_default = (settings.model and not model) or (settings.effort and not effort)
        is_changed = self.settings_digest != self._digest_settings(settings)
        if self.launch.session and needs_default and is_changed:
            defaults = await self._read_defaults()
            model = model or defaults.model
        if model and model != settings.model:
            await settings.set_model(model)
            self.handle_model_change()
        if effort and (supported_efforts := settings.list_efforts()):
            await settings.set_effort(find_nearest_effort(effort, supported_efforts))
        elif defaults and settings.effort not in (None, defaults.effort):
            if not (defaults.effort and self.can_select_effort(defaults)):
                message = "cannot reset this conversation's effort to the default"
                raise EngineError("lost_session", f"{self.program.command} {message}.")
            await settings.set_effort(defaults.effort)
        self.model = model or settings.model
        self.settings_digest = self._digest_settings(settings)

    def _digest_settings(self, settings: SessionSettings) -> str:
        """While it is unchanged, a resumed session needs no look-up of the defaults."""
        launch = self.launch
        return compute_digest(repr((launch.model, launch.effort, settings.model, settings.effort)))

    async def _read_defaults(self) -> SessionSettings:
        """Reads them from a new session in a new process: a resume changes grok's defaults."""
        probe_adapter = type(self)(
            self._arguments, self.program, replace(self.launch, session=None)
        )
        await probe_adapter.open_and_stop()
        return probe_adapter._settings

    async def _request_session(self, method: str, **params: object) -> Json:
        params |= {"cwd": str(self.launch.cwd), "mcpServers": [], **self.build_session_params()}
        try:
            return await self.request(method, **params)
        except RpcError as error:
            if error.code == AUTH_REQUIRED:
                raise self.create_login_error(error.message) from error
            raise

    # A turn.

    async def send_prompt(self, turn: ActiveTurn) -> None:
        text = turn.request.prompt
        if not self.has_instructions and (self.instructions or self.launch.session):
            is_resumed = self.launch.session is not None
            instructions = render_template(
                "prompts/standing.md", text=self.instructions, again=is_resumed
            )
            text = f"{instructions}\n\n{text}"
        images = [
            {"type": "image", "mimeType": image.media_type, "data": read_base64(image)}
            for image in turn.request.images
        ]
        stop_reason = await self._run_prompt(turn, text, images)
        while not turn.cancelled and (follow_up := self._get_follow_up(stop_reason)):
            stop_reason = await self._run_prompt(turn, follow_up, [])
        if stop_reason in _EARLY_STOP_REASONS:
            message = (
                f"{self.program.command} stopped early: {_EARLY_STOP_REASONS[stop_reason]}. "
                "Resume to continue."
            )
            turn.finish(TurnOutcome("error", "failed", message))
        turn.finish(TurnOutcome("ok"))

    def _get_follow_up(self, stop_reason: str) -> str | None:
        """Return a follow-up prompt with the text that a permission response cannot carry."""
        if self._answer_prompt:
            return self._answer_prompt
        reasons = list(dict.fromkeys(denial.message for denial in self._denials if denial.message))
        # Some CLIs end the turn after a denial.
        if self._denials and (
            stop_reason == "cancelled" or (reasons and self.launch.permission != "plan")
        ):
            return render_template("prompts/refused.md", reasons=reasons)
        return None

    async def _run_prompt(self, turn: ActiveTurn, text: str, images: list[Json]) -> str:
        self._close_message(turn)
        self._calls, self._denials, self._is_prompting = {}, [], True
        self._answer_prompt, self._is_answer_typed, self.failure = None, False, None
        self.stop_retrying()
        if text.lstrip().startswith(("/", "$", "!")):  # the CLI would parse it as a command
            text = f"Message:\n{text}"
        params = self.build_prompt_params(text)
        params["prompt"] += images
        try:
            result = await self.request("session/prompt", sessionId=self.id, **params)
        except RpcError as error:
            raise self.explain_error(error) from error
        finally:
            self._is_prompting = False
        if usage := self.parse_usage(result):
            turn.emit(usage)
        for call in self._calls.values():
            call.abandon(turn)
        if failure := self.failure:
            raise failure
        return self.get_stop_reason(result)

    def explain_error(self, error: RpcError) -> EngineError:
        status = self.parse_http_status(error)
        if status == 401 or error.code == AUTH_REQUIRED:
            return self.create_login_error(error.message)
        if status in (402, 429):
            return self.program.create_usage_limit_error(error.message, self.get_reset_time())
        return (
            self.program.create_outage_error(error.message) if status and status >= 500 else error
        )

    def get_reset_time(self) -> float | None:
        """Return the time at which the exceeded usage limit resets, if the CLI reported it."""
        return None

    def interrupt(self, turn: ActiveTurn) -> None:
        self.notify("session/cancel", sessionId=self.id)

    def handle_notification(self, method: str, params: Json) -> None:
        turn = self.turn
        if not (turn and self._is_prompting):
            return
        if params.get("sessionId", self.id) != self.id:  # a sub-agent's tags must be ignored
            turn.emit(KeepAlive())
        elif method == "session/update":
            self.handle_update(turn, params["update"])
        else:
            self.handle_extension(turn, method, params)

    def handle_update(self, turn: ActiveTurn, update: Json) -> None:
        kind = update.get("sessionUpdate", "")
        if role := _ROLES.get(kind):
            if not (text := update["content"].get("text")):  # qwen sends metadata in empty chunks
                turn.emit(KeepAlive())
                return
            self.failure = None
            if self._open_message != (message_key := (role, update.get("messageId"))):
                self._record_model_output(turn)
                self._close_message(turn)
                self._open_message = message_key
            turn.emit(Delta(role=role, text=text))
        elif kind in ("tool_call", "tool_call_update"):
            self._update_tool_call(turn, update).emit_progress(turn)
        elif kind == "usage_update":
            self.report_context(turn, update["used"], update.get("size"))
        elif kind == "plan":
            turn.emit(KeepAlive())

    def report_context(self, turn: ActiveTurn, used: int, size: int | None) -> None:
        if used:
            if used < self._context_tokens / 2:  # compaction also removed the instructions
                self.has_instructions = False
            self._context_tokens = used
            turn.emit(Context(used=used, size=size))

    def withdraw_message(self, turn: ActiveTurn) -> None:
        """Withdraw the open message, because the CLI will send it again."""
        if self._open_message:
            turn.emit(Withdrawn(role=self._open_message[0]))
            self._open_message = None

    def handle_request(self, turn: ActiveTurn, key: object, method: str, params: Json) -> bool:
        if method != "session/request_permission":
            return False

        def reply(answer: Answer) -> None:
            # Never an "always" option: the CLI would save it, and stop asking.
            options = list_options(params, "allow_once" if answer.allow else "reject_once")
            if not answer.allow:
                self._denials.append(answer)
            self.respond(key, outcome=select_option(options))

        call = self._update_tool_call(turn, params["toolCall"])
        tool = call.emit_call(turn)

        def apply_verdict(result: tuple[Verdict, str | None]) -> None:
            verdict, pattern = result
            if verdict != "deny" and not turn.is_stopped and (choice := parse_question(params)):
                turn.ask_user(key, [choice], partial(self._answer_question, key, params, choice))
            else:
                turn.request_approval(key, tool, verdict, reply, pattern)

        self.sequencer.run_in_thread(partial(call.judge_call, turn), apply_verdict)
        return True

    def _answer_question(self, key: object, request: Json, choice: Choice, answer: Answer) -> None:
        text = (answer.answers.get(choice.question) if answer.allow else None) or answer.message
        allow_options = list_options(request, "allow_once") if answer.allow else []
        if selected_options := [option for option in allow_options if option["name"] == text]:
            self.respond(key, outcome=select_option(selected_options))
            return
        self._answer_prompt = render_template(
            "prompts/answered.md", question=choice.question, answer=text
        )
        self._is_answer_typed = bool(text)
        if text:  # the model must not continue as if the question had been skipped
            self.notify("session/cancel", sessionId=self.id)
        self.respond(
            key, outcome=select_option([] if text else list_options(request, "reject_once"))
        )

    def _update_tool_call(self, turn: ActiveTurn, update: Json) -> tools.AcpToolCall:
        if update["toolCallId"] not in self._calls:
            self._record_model_output(turn)
            self._close_message(turn)
        call = self._calls.setdefault(update["toolCallId"], tools.AcpToolCall())
        call.apply_update(self.normalize_tool_fields(update))
        return call

    def _record_model_output(self, turn: ActiveTurn) -> None:
        """Mark the prompt as accepted. Before any model output, the CLI may still discard it."""
        self.mark_prompt_accepted(turn)
        self.stop_retrying()
        self.failure = None
        if not self._is_answer_typed:  # the agent has continued after a skipped question
            self._answer_prompt = None

    def _close_message(self, turn: ActiveTurn) -> None:
        if self._open_message:
            self._open_message = None
            turn.emit(MessageEnded())


def parse_token_counts(counts: Json) -> Usage:
    """Parse `counts`, in which `inputTokens` includes cache reads."""
    cache_read = counts.get("cachedReadTokens") or 0
    return Usage(
        input=max(counts.get("inputTokens", 0) - cache_read, 0),
        output=counts.get("outputTokens", 0) + (counts.get("thoughtTokens") or 0),
        cache_read=cache_read,
        cache_write=counts.get("cachedWriteTokens") or 0,
    )
