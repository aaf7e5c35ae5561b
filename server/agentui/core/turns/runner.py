"""Runs one turn of one task: prepares its directory, calls its engine, and verifies its work."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from agentui.core.turns import prompts
from agentui.core.turns.actions import ActionDispatcher
from agentui.core.turns.context import DispatchRequest, TurnContext, TurnResult
from agentui.core.turns.engine_resolver import (
    EngineResolver,
    ExecutionTarget,
    find_unsupported_setting,
)
from agentui.core.turns.output_handler import EngineOutputHandler
from agentui.core.turns.progress import TurnCancelled, TurnProgress
from agentui.core.turns.request_builder import TurnRequestBuilder, select_images
from agentui.core.turns.verification import WorkVerifier
from agentui.core.turns.working_directory import WorkingDirectory
from agentui.engines.base import Inbox
from agentui.engines.errors import EngineError
from agentui.protocol.errors import Refusal
from agentui.protocol.events import TurnEnded
from agentui.protocol.records import SteeringMessage, Task
from agentui.protocol.turns import Cancel, Steer, TurnOutcome
from agentui.store.store import Store

log = logging.getLogger(__name__)


class TurnRunner:
    def __init__(
        self,
        context: TurnContext,
        progress: TurnProgress,
        actions: ActionDispatcher,
        request_builder: TurnRequestBuilder,
        output_handler: EngineOutputHandler,
        directory: WorkingDirectory,
        verifier: WorkVerifier,
        *,
        store: Store,
        engine_resolver: EngineResolver,
    ) -> None:
        self._context, self._progress, self._actions = context, progress, actions
        self._request_builder, self._output_handler = request_builder, output_handler
        self._directory, self._verifier = directory, verifier
        self._store, self._engine_resolver = store, engine_resolver
        self._inbox: Inbox | None = None  # set while the engine is running the turn
        self._is_stalled = False
        self.task = context.task
        self.finished = asyncio.Event()

    @cached_property
    def _target(self) -> ExecutionTarget:
        context = self._context
        return self._engine_resolver.resolve_target(
            context.project, context.agent, context.engine_name
        )

    async def run(self) -> TurnResult:
        start_time = time.monotonic()
        try:
            result = await self._run_steps()
        except TurnCancelled:
            result = TurnResult(TurnOutcome("cancelled"))
        except EngineError as error:
            result = TurnResult(error.outcome)
        except Refusal as error:
            result = TurnResult(TurnOutcome("error", "failed", str(error)))
        except Exception as error:
            result = TurnResult(self.report_internal_error(error))
        self._close_output()
        self._progress.emit_event(
            TurnEnded(
                outcome=result.outcome.state,
                engine=self._context.engine_name,
                model=self._output_handler.model,
                seconds=round(time.monotonic() - start_time, 3),
                usage=self._output_handler.usage,
            )
        )
        end_state = result.end_state or self._actions.end_state
        return replace(result, end_state=end_state, form=self._actions.form)

    def report_internal_error(self, error: Exception) -> TurnOutcome:
        log.error("A turn of %s failed", self.task.agent, exc_info=error)
        return TurnOutcome("error", "failed", f"AgentUI failed during the turn: {error!r}")

    def cancel(self) -> None:
        if not self._progress.cancelled.is_set():
            self._progress.set_activity("Stopping")
            self._progress.cancelled.set()
            if self._inbox:
                self._inbox.put_nowait(Cancel())

    def steer(self, message: SteeringMessage) -> None:
        if self._inbox is None:
            return  # it will be in this turn's prompt, or start the next turn
        capabilities = self._target.engine.capabilities
        if capabilities.steer:
            text = prompts.render_message(message.text, message.attachments)
            images = select_images(message.attachments, capabilities)
            self._inbox.put_nowait(Steer(message.id, text, images))
        else:
            self.cancel()

    def dispatch_child(self, request: DispatchRequest) -> Task:
        """Dispatch as a tag in this turn's reply would."""
        return self._actions.dispatch_child(request)

    async def _run_steps(self) -> TurnResult:
        task, builder = self.task, self._request_builder
        await self._store.commit()  # stored as running before it runs, so it starts at most once
        if error := find_unsupported_setting(self._target.engine, self._context.agent):
            return TurnResult(TurnOutcome("error", "unsupported", error))
        builder.load_inputs()
        command_runner = self._target.command_runner
        if end_state := await self._directory.prepare(builder.prerequisites, command_runner):
            return TurnResult(TurnOutcome("error"), end_state)
        outcome = await self._call_engine()
        if outcome.failure == "lost_session" and builder.conversation.session:
            builder.clear_session()
            outcome = await self._call_engine()
        self._close_output()
        if outcome.state == "ok" or self._output_handler.reply_text:
            task.result = self._output_handler.reply_text
        if outcome.state == "ok":
            self._store.delete_deliveries(builder.deliveries)
        if outcome.state != "ok" or self._actions.end_state or task.end_state:
            with suppress(Refusal):  # the turn's own failure takes precedence
                await self._directory.record_changes()
        elif not (task.compact or self._expects_another_turn()):
            verification = await self._verifier.verify_work(command_runner)
            return TurnResult(outcome, verification.end_state, verification.feedback)
        return TurnResult(outcome)

    def _expects_another_turn(self) -> bool:
        task, actions = self.task, self._actions
        return bool(
            task.needs_turn or task.steering or actions.form or actions.has_pending_children()
        )

    async def _call_engine(self) -> TurnOutcome:
        context, builder, engine = self._context, self._request_builder, self._target.engine
        name, stall_timeout = context.engine_name, context.project.stall_timeout
        launch = self._directory.adapt_launch(
            prompts.build_launch_config(context.project, context.agent, name, builder.conversation)
        )
        if self.task.compact and not (launch.session and engine.capabilities.compact):
            return TurnOutcome("error", "failed", f"{name} cannot compact this conversation.")
        request = await builder.build_request(
            launch, engine.capabilities, self._directory.conflict_marker_files
        )
        request = replace(request, stall_timeout=stall_timeout)
        if self._progress.cancelled.is_set():
            raise TurnCancelled
        self._inbox = asyncio.Queue()
        self._output_handler.last_activity_time = time.monotonic()
        emit = partial(self._output_handler.handle_output, self._inbox.put_nowait)
        watchdog = asyncio.create_task(self._cancel_when_stalled(stall_timeout))
        try:
            outcome = await engine.run_turn(request, self._inbox, emit)
        finally:
            watchdog.cancel()
            self._inbox = None
        if self._is_stalled and outcome.state != "ok":
            cause = f"{name} was silent for {stall_timeout:g} s, and was stopped."
            advice = "Resume the task, or raise stall_timeout in project.yaml."
            return TurnOutcome("error", "stalled", f"{cause} {advice}")
        return outcome

    def _close_output(self) -> None:
        self._output_handler.end_messages()
        self._actions.cancel_orphans()
        self._output_handler.withdraw_questions()

    async def _cancel_when_stalled(self, timeout: float) -> None:
        """A tool call is never a stall here: the engine itself checks that its CLI responds."""
        handler = self._output_handler
        while (remaining := handler.last_activity_time + timeout - time.monotonic()) > 0 or (
            self._progress.running_tool_calls or handler.open_question_ids
        ):
            await asyncio.sleep(remaining if remaining > 0 else timeout)
        self._is_stalled = not self._progress.cancelled.is_set()
        self.cancel()
