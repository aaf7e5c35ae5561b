"""Manage the lifecycle of one conversation's process. A subclass implements its CLI's protocol."""

import asyncio
import logging
import signal
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentui.engines.active_turn import CANCELLED, ActiveTurn
from agentui.engines.base import Emit, Inbox
from agentui.engines.errors import EngineError
from agentui.engines.process.executable import Executable
from agentui.engines.process.sequencer import EventSequencer
from agentui.engines.progress import Progress
from agentui.project.instructions import context_files
from agentui.protocol.engine_info import ModelInfo
from agentui.protocol.turns import (
    Accepted,
    Answered,
    Cancel,
    EngineOutput,
    LaunchConfig,
    Steer,
    TurnOutcome,
    TurnRequest,
)
from agentui.system import jsonlines, process_tree
from agentui.system.jsonlines import Json
from agentui.system.process import Process
from agentui.system.resources import render_template

log = logging.getLogger(__name__)

INTERRUPT_GRACE = 2.0  # seconds between interrupting a turn and stopping its process
PROBE_TIMEOUT = 45.0
SUSPENSION_POLL_INTERVAL = 1.0  # seconds


class ProcessAdapter(ABC):
    """Any method that a subclass overrides may raise `EngineError`."""

    context_file_names: tuple[str, ...] = context_files.NAMES

    def __init__(self, program: Executable, launch: LaunchConfig) -> None:
        self.program = program
        self.launch = launch
        self.session = launch.session
        self.turn: ActiveTurn | None = None  # set just before `send_prompt` is called
        self._line_decoder = jsonlines.Decoder(self._submit_message)
        self.sequencer = EventSequencer(self._end_with_error)
        self.process = Process(
            self.handle_output, lambda code: self.sequencer.submit(partial(self.handle_exit, code))
        )
        self.ended = asyncio.Event()  # no more turns are accepted, and the process is stopping
        self._last_outcome = CANCELLED
        self.running_turn: ActiveTurn | None = None
        self._ready = asyncio.Event()
        self._has_sent_prompt = self._used_tools = False
        directories = context_files.list_directories_to(launch.root, launch.cwd)
        self._launch_input_paths = [
            *context_files.list_candidate_paths(directories, self.context_file_names),
            *self.list_launch_inputs(),
        ]
        self._launch_input_mtimes = self._read_launch_input_mtimes()
        self.context_files = context_files.read_unloaded_files(
            launch.root, launch.cwd, self.list_native_context_files(), self.context_file_names
        )
        self.instructions = launch.instructions
        if self.context_files:
            self.instructions = render_template(
                "prompts/guides.md", instructions=launch.instructions, guides=self.context_files
            ).strip()

    # The protocol.

    @abstractmethod
    def build_arguments(self) -> list[str]:
        """Return the command-line arguments, without the executable."""

    def build_environment(self) -> dict[str, str]:
        """Return the environment variables to add to the server's."""
        return {}

    def list_launch_inputs(self) -> list[Path]:
        """Return the files whose modification requires a new process."""
        return []

    def list_native_context_files(self) -> list[Path]:
        """Return the context files that the CLI loads itself. `instructions` includes the rest."""
        return []

    async def initialize(self) -> None:  # noqa: B027
        """Run the part of the handshake that discovery also needs, before `open_session`."""

    async def list_models(self) -> list[ModelInfo]:
        """Return the CLI's models. Discovery calls this instead of `open_session`."""
        return []

    @abstractmethod
    async def open_session(self) -> None:
        """Complete the handshake: every step that does not need a prompt."""

    @abstractmethod
    async def send_prompt(self, turn: ActiveTurn) -> None:
        """Start `turn`, which runs until `turn.finish` is called here or in `handle_message`."""

    @abstractmethod
    def handle_message(self, message: Json) -> None:
        """Handle one JSON line from the CLI. `self.turn` is None between turns."""

    @abstractmethod
    def interrupt(self, turn: ActiveTurn) -> None:
        """Send the CLI a request to end `turn`."""

    def steer(self, turn: ActiveTurn, steer: Steer) -> None:  # noqa: B027
        """The default does not acknowledge `steer`, which therefore starts the next turn."""

    async def ping(self) -> None:
        """Return once the CLI is responsive. Override this if the protocol supports a ping."""
        while await process_tree.has_suspended(self.process.marker):
            await asyncio.sleep(SUSPENSION_POLL_INTERVAL)

    def handle_output(self, data: bytes) -> None:
        self._line_decoder.feed(data)

    def handle_exit(self, code: int) -> None:
        self.end(self.explain_exit(code).outcome)

    def explain_exit(self, code: int) -> EngineError:
        reason = (
            f"exited with code {code}" if code >= 0 else f"was ended: {signal.strsignal(-code)}"
        )
        detail = f" It said: {self.process.stderr[-1000:]}" if self.process.stderr else ""
        return EngineError(
            "crashed", f"`{self.program.command}` {reason}. Resume to continue.{detail}"
        )

    # For subclasses to call.

    def send_message(self, message: Json) -> None:
        self.process.write(jsonlines.encode_line(message))

    def report_accepted(
        self, turn: ActiveTurn, session: str | None, model: str | None = None
    ) -> None:
        self.session = session
        turn.emit(Accepted(session, model))

    # For the pool and the engine.

    def can_reuse(self, program: Executable, launch: LaunchConfig) -> bool:
        """Whether this process is equivalent to a new one started with `program` and `launch`."""
        return (
            not self.ended.is_set()
            and program is self.program
            and launch == replace(self.launch, session=self.session)
            and (launch.session is not None or not self._has_sent_prompt)
            and self._launch_input_mtimes == self._read_launch_input_mtimes()
        )

    def end(self, outcome: TurnOutcome = CANCELLED) -> None:
        if not self.ended.is_set():
            self._last_outcome = outcome
            self.ended.set()
            if self.running_turn:
                self.running_turn.finish(outcome)

    async def run_process(self) -> None:
        """Return once `end` has been called and the process and its descendants have exited."""
        if not self.ended.is_set():
            await self._run_guarded(self._start_process)
        if not self.process.started:
            return
        handshake_task = asyncio.create_task(self._run_guarded(self._run_handshake))
        try:
            await self.ended.wait()
        finally:
            handshake_task.cancel()
            await self.process.stop()
            await asyncio.wait([handshake_task])  # it may be stopping its own subprocess

    async def open_and_stop(self) -> None:
        """Run the process only for its handshake. Raises `EngineError` on failure."""
        process_task, ready_task = (
            asyncio.create_task(self.run_process()),
            asyncio.create_task(self._ready.wait()),
        )
        try:
            await asyncio.wait([process_task, ready_task], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ready_task.cancel()
            self.end()
            await asyncio.wait([process_task])
        if not self._ready.is_set():
            raise EngineError(
                self._last_outcome.failure or "failed", self._last_outcome.message or ""
            )

    async def run_turn(self, request: TurnRequest, inbox: Inbox, emit: Emit) -> TurnOutcome:
        if self.ended.is_set():
            return self._last_outcome
        progress = Progress(self.program.command)

        def emit_and_record(output: EngineOutput) -> None:
            emit(output)
            progress.record_output(output)

        turn = self.running_turn = ActiveTurn(request, emit_and_record)
        queued_steers: list[Steer] = []
        tasks = [
            asyncio.create_task(
                self._run_guarded(lambda: self._consume_inbox(turn, inbox, queued_steers))
            ),
            asyncio.create_task(
                self._run_guarded(lambda: self._send_prompt_when_ready(turn, queued_steers))
            ),
            asyncio.create_task(self._run_guarded(lambda: self._detect_freeze(turn, progress))),
        ]
        try:
            await turn.finished.wait()
        finally:
            for task in tasks:
                task.cancel()
            self._used_tools |= turn.used_tools
            outcome = turn.outcome
            if outcome and not request.compact:
                outcome = progress.check_outcome(outcome)
            # After an error, a new process reloads the credentials. After a cancellation, only
            # stopping the process reliably stops the subprocesses that its tools started.
            if not outcome or outcome.state == "error" or (turn.cancelled and self._used_tools):
                self.end()
            self.turn = self.running_turn = None
        return outcome or CANCELLED

    async def probe_models(self) -> list[ModelInfo]:
        """Run the process only to list its models. Raises `EngineError` on failure."""
        models: list[ModelInfo] = []
        failure: EngineError | None = None

        async def probe() -> None:
            nonlocal failure
            try:
                await self._start_process()
                async with asyncio.timeout(PROBE_TIMEOUT):
                    await self.initialize()
                    models.extend(await self.list_models())
            except TimeoutError:
                failure = EngineError("stalled", f"`{self.program.command}` does not answer.")
            except EngineError as error:
                failure = error
            self.end()

        probe_task = asyncio.create_task(self._run_guarded(probe))
        try:
            await self.ended.wait()
        finally:
            probe_task.cancel()
            if self.process.started:
                await self.process.stop()
        if failure or self._last_outcome.failure:
            raise failure or EngineError("crashed", self._last_outcome.message or "")
        return models

    async def _start_process(self) -> None:
        argv = [self.program.find_path(), *self.build_arguments()]
        if not self.launch.cwd.is_dir():
            message = f"{self.launch.agent}'s directory {self.launch.cwd} does not exist."
            raise EngineError("failed", f"{message} Create it, or change the agent's `cwd`.")
        environ = self.program.build_environment(self.launch.billing) | self.build_environment()
        try:
            await self.process.start(argv, self.launch.cwd, environ)
        except OSError as error:
            raise self.program.create_start_error(error) from error

    async def _run_handshake(self) -> None:
        await self.initialize()
        await self.open_session()
        self._ready.set()

    async def _send_prompt_when_ready(self, turn: ActiveTurn, queued_steers: list[Steer]) -> None:
        await self._ready.wait()
        if turn.outcome is None:
            self.turn, self._has_sent_prompt = turn, True
            await self.send_prompt(turn)
            for steer in queued_steers:
                self.steer(turn, steer)

    async def _consume_inbox(
        self, turn: ActiveTurn, inbox: Inbox, queued_steers: list[Steer]
    ) -> None:
        while not turn.cancelled:
            message = await inbox.get()
            if turn.outcome:
                return
            match message:
                case Answered():
                    turn.handle_answer(message)
                case Steer() if self.turn:
                    self.steer(turn, message)
                case Steer():
                    queued_steers.append(message)
                case Cancel():
                    turn.cancelled = True
        if self.turn:
            self.interrupt(turn)
            await asyncio.sleep(INTERRUPT_GRACE)
        self.end()

    async def _detect_freeze(self, turn: ActiveTurn, progress: Progress) -> None:
        """A tool call may be silent for any time, but the CLI that runs it must stay responsive."""
        timeout = turn.request.stall_timeout
        while True:
            await asyncio.sleep(timeout / 4)
            if not progress.running_calls:
                continue
            output_count = progress.output_count
            try:
                await asyncio.wait_for(self.ping(), timeout)
            except TimeoutError:
                if progress.output_count == output_count:
                    raise EngineError(
                        "stalled",
                        f"{self.program.command} was frozen for {timeout:g} s (`stall_timeout`) "
                        "during a tool call, and was stopped. Resume to continue.",
                    ) from None

    async def _run_guarded(self, operation: Callable[[], Awaitable[None]]) -> None:
        try:
            await operation()
        except Exception as error:
            self._end_with_error(error)

    def _submit_message(self, message: Json) -> None:
        self.sequencer.submit(partial(self.handle_message, message))

    def _end_with_error(self, error: Exception) -> None:
        if not isinstance(error, EngineError):
            log.exception("Failed to supervise %s", self.program.command)
            message = f"AgentUI could not follow `{self.program.command}`: {error!r}."
            error = EngineError("failed", f"{message} The server's log has the details.")
        self.end(error.outcome)

    def _read_launch_input_mtimes(self) -> list[int | None]:
        return [_read_mtime(path) for path in self._launch_input_paths]


def _read_mtime(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
