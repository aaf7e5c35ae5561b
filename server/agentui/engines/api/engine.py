"""The engines `openai`, `anthropic`, `groq` and `ollama`. Their libraries load lazily."""

import asyncio
import importlib
import importlib.util
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from agentui.engines.active_turn import CANCELLED, ActiveTurn
from agentui.engines.base import Emit, Inbox
from agentui.engines.errors import EngineError
from agentui.protocol.engine_info import Capabilities, EngineInfo, ModelInfo
from agentui.protocol.errors import Refusal
from agentui.protocol.turns import Answered, Cancel, LaunchConfig, Steer, TurnOutcome, TurnRequest
from agentui.system.resources import CHECKOUT
lazy from agentui.engines.api.settings import EFFORTS, PROVIDERS, ProviderSettings

if TYPE_CHECKING:
    from agentui.engines.api.conversation import ApiConversation
    from agentui.engines.api.middleware import Middleware
    from agentui.tools.tool import Tool

log = logging.getLogger(__name__)

NAMES = ("openai", "anthropic", "groq", "ollama")
MAX_IDLE_CONVERSATIONS = 12
IDLE_SECONDS = 900.0

_loaded_providers: set[str] = set()


class ApiEngine:
    capabilities = Capabilities(tools=True, steer=True, compact=True, images=True, effort=True)

    def __init__(
        self,
        name: str,
        environ: Mapping[str, str],
        tools: Sequence[Tool] = (),
        middleware: Sequence[Middleware] = (),
    ) -> None:
        self.name = name
        self._environ, self._tools, self._middleware = environ, tools, middleware
        self._idle: dict[str, tuple[ApiConversation, asyncio.TimerHandle]] = {}  # the oldest first
        self._turns: dict[str, asyncio.Task[None]] = {}
        self._background_tasks: set[asyncio.Task[None]] = set()

    def warm(self, launch: LaunchConfig) -> None:
        if self.name not in _loaded_providers and _is_installed():
            self._track_task(asyncio.create_task(self._load_provider()))

    async def run_turn(self, request: TurnRequest, inbox: Inbox, emit: Emit) -> TurnOutcome:
        id, turn = request.launch.conversation, ActiveTurn(request, emit)
        if id in self._turns:
            return TurnOutcome(
                "error", "failed", "This conversation is in the middle of another turn."
            )
        steers: list[Steer] = []

        async def handle_commands() -> None:
            while not isinstance(command := await inbox.get(), Cancel):
                if isinstance(command, Answered):
                    turn.handle_answer(command)
                else:
                    steers.append(command)
            turn.cancelled = True
            turn_task.cancel()

        command_handler = asyncio.create_task(handle_commands())
        turn_task = self._turns[id] = asyncio.create_task(self._execute_turn(turn, steers))
        try:
            await asyncio.wait([turn_task])
        finally:
            command_handler.cancel()
            if not turn_task.done():
                turn_task.cancel()
                await asyncio.wait([turn_task])
            del self._turns[id]
            turn.finish(CANCELLED)
        return turn.outcome or CANCELLED

    async def discover(self) -> EngineInfo:
        """Read settings and files only; make no network request."""
        info = EngineInfo(name=self.name, abilities=self.capabilities, installed=_is_installed())
        if not info.installed:
            missing = _build_missing_extra_error(self.name)
            return replace(info, problem=str(missing), fix=missing.fix)
        provider = PROVIDERS[self.name]
        try:
            settings = ProviderSettings(self._environ)
            default = settings.resolve_endpoint(provider, None).model
        except (EngineError, Refusal) as error:
            return replace(info, logged_in=False, problem=str(error))
        names = [default] if default else []
        if self.name == "ollama" and not settings.get_url(provider):
            names += _list_ollama_models(self._environ)
            if not names:
                problem = "No Ollama model was found. Pull one, or set OLLAMA_HOST."
                return replace(info, problem=problem, fix="ollama pull MODEL")
        models = [
            ModelInfo(id=name, label=name, efforts=list(EFFORTS)) for name in dict.fromkeys(names)
        ]
        return replace(info, models=models)

    async def close(self) -> None:
        if running := list(self._turns.values()):
            for turn_task in running:
                turn_task.cancel()
            await asyncio.wait(running)
        for id in list(self._idle):
            self._evict_conversation(id)
        await asyncio.gather(*self._background_tasks, return_exceptions=True)

    async def _execute_turn(self, turn: ActiveTurn, steers: list[Steer]) -> None:
        launch, conversation = turn.request.launch, None
        try:
            if not (self.name in _loaded_providers or _is_installed()):
                raise _build_missing_extra_error(self.name)
            origin = launch.origin or launch
            settings = ProviderSettings(self._environ, origin.root, origin.project_hooks)
            endpoint = settings.resolve_endpoint(PROVIDERS[self.name], launch.model)
            await self._load_provider()
            conversation = self._acquire_conversation(launch.conversation)
            await conversation.run_turn(turn, steers, settings, endpoint)
            turn.finish(TurnOutcome("ok"))
        except EngineError as error:
            turn.finish(error.outcome)
        except Refusal as refusal:
            turn.finish(TurnOutcome("error", "failed", str(refusal)))
        except Exception as error:
            log.exception("A turn on %s failed", self.name)
            problem = f"AgentUI failed in a turn on {self.name}: {type(error).__name__}."
            turn.finish(TurnOutcome("error", "failed", f"{problem} The log has the details."))
        finally:
            if conversation:
                self._release_conversation(launch.conversation, conversation)

    async def _load_provider(self) -> None:
        def import_modules() -> None:
            importlib.import_module("agentui.engines.api.conversation")
            importlib.import_module("agentui.engines.api.clients").preload_provider(self.name)

        if self.name not in _loaded_providers:
            await asyncio.to_thread(import_modules)  # it takes seconds
            _loaded_providers.add(self.name)

    def _acquire_conversation(self, id: str) -> ApiConversation:
        from agentui.engines.api.conversation import ApiConversation

        if id not in self._idle:
            return ApiConversation(self._tools, self._middleware)
        conversation, timer = self._idle.pop(id)
        timer.cancel()
        return conversation

    def _release_conversation(self, id: str, conversation: ApiConversation) -> None:
        timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._evict_conversation, id)
        self._idle[id] = conversation, timer
        if len(self._idle) > MAX_IDLE_CONVERSATIONS:
            self._evict_conversation(next(iter(self._idle)))

    def _evict_conversation(self, id: str) -> None:
        self._track_task(asyncio.create_task(self._acquire_conversation(id).close()))

    def _track_task(self, task: asyncio.Task[None]) -> None:
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)


def _is_installed() -> bool:
    return importlib.util.find_spec("pydantic_ai") is not None


def _build_missing_extra_error(name: str) -> EngineError:
    fix = f"pip install '{CHECKOUT or 'PATH_TO_AGENTUI'}[api]'"
    return EngineError(
        "missing", f"{name} needs AgentUI's extra `api`, which is not installed.", fix
    )


def _list_ollama_models(environ: Mapping[str, str]) -> list[str]:
    user_directory = environ.get("OLLAMA_MODELS") or Path(
        environ.get("HOME") or Path.home(), ".ollama/models"
    )
    return [
        f"{tag.parent.name}:{tag.name}"
        # The Linux service's directory.
        for directory in (user_directory, "/usr/share/ollama/.ollama/models")
        for tag in sorted(Path(directory).glob("manifests/registry.ollama.ai/library/*/[!.]*"))
    ]
