"""The built-in agent, standalone, with no server and no project file."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from agentui.engines.api.engine import ApiEngine
from agentui.engines.api.middleware import Middleware
from agentui.engines.api.settings import PROVIDERS, ProviderSettings
from agentui.engines.base import Inbox
from agentui.protocol import turns
from agentui.protocol.errors import Invalid, Refusal
from agentui.protocol.events import Answer, Context, Delta, Question, ToolCall, Usage, Withdrawn
from agentui.protocol.states import PERMISSIONS, Permission
from agentui.protocol.text import validate_message
from agentui.system.files import resolve_symlinks
from agentui.tools.tool import Tool, tool

type QuestionResponse = Answer | bool | str  # text answers the agent's own question
type QuestionHandler = Callable[[Question], QuestionResponse | Awaitable[QuestionResponse]]


class TurnFailed(Refusal):
    def __init__(self, outcome: turns.TurnOutcome) -> None:
        super().__init__(outcome.message or "The turn was stopped.")
        self.failure = outcome.failure


@dataclass
class ToolStats:
    calls: int = 0
    seconds: float = 0.0
    tokens: int = 0  # of its results, estimated


@dataclass
class Stats:
    turns: int = 0
    usage: Usage = field(default_factory=Usage)
    context: Context | None = None
    tools: dict[str, ToolStats] = field(default_factory=dict)


class Agent:
    """`docs/api-agent.md` describes the arguments."""

    def __init__(
        self,
        engine: str | None = None,
        model: str | None = None,
        *,
        root: Path | str = ".",
        instructions: str = "",
        permission: Permission = "edit",
        plan: bool = False,
        allow: Sequence[str] = (),
        tools: Sequence[Tool | Callable[..., Any]] = (),
        built_in: Sequence[str] | None = None,
        middleware: Sequence[Middleware] = (),
        on_question: QuestionHandler | None = None,
        on_event: Callable[[turns.EngineOutput], object] | None = None,
        trust_project: bool = False,
        session: str | None = None,
        effort: str | None = None,
        temperature: float | None = None,
        json_output: bool = False,
        max_steps: int = 50,
        context_window: int | None = None,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        root_directory = resolve_symlinks(Path(root).expanduser())
        engine = engine or _detect_provider(
            ProviderSettings(environ, root_directory, trust_project)
        )
        if engine not in PROVIDERS:
            raise Invalid(f"The engine is one of {', '.join(PROVIDERS)}, not {engine!r}.")
        if permission not in PERMISSIONS:
            raise Invalid(f"The permission is one of {', '.join(PERMISSIONS)}, not {permission!r}.")
        if not root_directory.is_dir():
            raise Invalid(f"{root_directory} is not a directory.")
        if max_steps < 1 or (context_window is not None and context_window < 1):
            raise Invalid("`max_steps` and `context_window` must be above 0.")
        if not 0 <= (temperature or 0) <= 2:
            raise Invalid(f"`temperature` is from 0 to 2, not {temperature}.")
        custom_tools = [
            function if isinstance(function, Tool) else tool(function) for function in tools
        ]
        self._create_engine = partial(ApiEngine, engine, environ, custom_tools, middleware)
        self._engine = self._create_engine()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._launch = turns.LaunchConfig(
            conversation="",
            agent="The agent",
            root=root_directory,
            cwd=root_directory,
            instructions=instructions,
            model=model,
            effort=effort,
            permission=permission,
            allow=_to_tuple(allow),
            tools=None if built_in is None else _to_tuple(built_in),
            project_hooks=trust_project,
            temperature=temperature,
            json_output=json_output,
            max_steps=max_steps,
            context_window=context_window,
        )
        self._on_question, self._on_event = on_question, on_event
        self._turn_lock = asyncio.Lock()
        self.plan, self.session, self.stats = plan, session, Stats()

    async def chat(self, message: str) -> str:
        """Returns the text after its last tool call, or raises `TurnFailed`."""
        validate_message(message)
        return await self._run_turn(message, compact=False)

    async def compact(self, keep: str = "") -> None:
        if self.session:
            await self._run_turn(keep, compact=True)

    def reset(self) -> None:
        self.session, self.stats = None, Stats()

    async def close(self) -> None:
        await self._get_engine().close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _get_engine(self) -> ApiEngine:
        """Each `asyncio.run` has a new loop, and connections cannot outlive their loop."""
        if self._loop is not (loop := asyncio.get_running_loop()):
            self._loop, self._engine = loop, self._create_engine()
        return self._engine

    async def _run_turn(self, prompt: str, compact: bool) -> str:
        inbox: Inbox = asyncio.Queue()
        text: list[str] = []
        answer_tasks: list[asyncio.Task[None]] = []

        def handle_output(output: turns.EngineOutput) -> None:
            match output:
                case Delta(role="assistant"):
                    text.append(output.text)
                case turns.MessageEnded():
                    text.append("\n\n")
                case ToolCall() | Withdrawn(role="assistant"):
                    text.clear()
                case Question():
                    answer_tasks.append(asyncio.create_task(self._answer_question(output, inbox)))
            self._update_stats(output)
            if self._on_event:
                self._on_event(output)

        async with self._turn_lock:
            permission = "plan" if self.plan else self._launch.permission
            launch = replace(self._launch, session=self.session, permission=permission)
            request = turns.TurnRequest(launch=launch, prompt=prompt, compact=compact)
            try:
                outcome = await self._get_engine().run_turn(request, inbox, handle_output)
            finally:
                for task in answer_tasks:
                    task.cancel()
            self.stats.turns += not compact
        for task in answer_tasks:
            if task.done() and not task.cancelled():
                task.result()
        if outcome.state != "ok":
            raise TurnFailed(outcome)
        return "".join(text)

    async def _answer_question(self, question: Question, inbox: Inbox) -> None:
        answer: Any = Answer(allow=False, message="Nobody is here to answer.")
        try:
            answer = self._on_question(question) if self._on_question else answer
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception:
            inbox.put_nowait(turns.Cancel())
            raise
        if isinstance(answer, str):  # text never approves a tool call: it might be "no"
            answer = Answer(allow=question.kind == "question", message=answer)
        elif not isinstance(answer, Answer):
            answer = Answer(allow=answer is True)
        if answer.allow and answer.always and question.pattern:
            self._launch = replace(self._launch, allow=(*self._launch.allow, question.pattern))
        inbox.put_nowait(turns.Answered(question.id, answer))

    def _update_stats(self, output: turns.EngineOutput) -> None:
        match output:
            case turns.Accepted():
                self.session = output.session
            case Usage():
                self.stats.usage += output
            case Context():
                self.stats.context = output
            case turns.ToolUsage():
                total = self.stats.tools.setdefault(output.name, ToolStats())
                total.calls += 1
                total.seconds += output.seconds
                total.tokens += output.tokens


def _to_tuple(values: Sequence[str]) -> tuple[str, ...]:
    """Wrap a lone string: split into characters, `"pytest *"` would include the pattern `*`."""
    return (values,) if isinstance(values, str) else tuple(values)


def _detect_provider(settings: ProviderSettings) -> str:
    for provider in PROVIDERS.values():
        names = (provider.key_variable, provider.model_variable, *provider.url_variables)
        if any(map(settings.values.get, names)):
            return provider.name
    raise Invalid(
        "Set OPENAI_API_KEY, ANTHROPIC_API_KEY, GROQ_API_KEY or OLLAMA_MODEL, or name the engine."
    )
