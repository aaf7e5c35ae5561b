"""Runs one job on a worker, within the limits that the worker's options set."""

import asyncio
import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agentui.engines.base import Inbox
from agentui.engines.process.executable import build_agent_environment
from agentui.engines.registry import EngineRegistry
from agentui.hosts import file_transfer, messages
from agentui.protocol.errors import Invalid, Refusal
from agentui.protocol.states import PERMISSIONS
from agentui.protocol.turns import Cancel, InboxMessage, LaunchConfig, Steer, TurnOutcome
from agentui.system.commands import LocalCommandRunner
from agentui.system.files import confine_path

log = logging.getLogger(__name__)


def restrict_launch(worker_info: messages.WorkerInfo, launch: LaunchConfig) -> LaunchConfig:
    """Return `launch` as this worker will run it, or raise `Invalid`."""
    if launch.root not in worker_info.projects.values():
        raise Invalid(f"The worker on {worker_info.host} does not serve {launch.root}.")
    if PERMISSIONS.index(launch.permission) > PERMISSIONS.index(worker_info.permission):
        raise Invalid(
            f"{launch.agent} has the permission {launch.permission}, and the worker on "
            f"{worker_info.host} accepts at most {worker_info.permission}. Lower the agent's, "
            f"or start the worker with `--permission {launch.permission}`."
        )
    if not (cwd := confine_path(launch.root, launch.cwd)).is_dir():
        raise Invalid(f"There is no directory {cwd} on {worker_info.host}.")
    # The user approved the hooks in the controller's checkout, and has not seen this checkout's.
    allow = () if worker_info.permission == "plan" else launch.allow
    return replace(launch, cwd=cwd, allow=allow, project_hooks=False, origin=None, imports=())


class RunningJob:
    def __init__(
        self,
        job_request: messages.JobRequest,
        worker_info: messages.WorkerInfo,
        engines: EngineRegistry,
        emit: Callable[[messages.Message], None],
    ) -> None:
        self._request, self._worker_info, self._engines, self._emit = (
            job_request,
            worker_info,
            engines,
            emit,
        )
        self.conversation = (
            job_request.request.launch.conversation
            if isinstance(job_request, messages.RunTurn)
            else None
        )
        self.finished = asyncio.Event()
        self._inbox: Inbox = asyncio.Queue()
        self._cancelled = False
        self._abort_message: str | None = None
        self._root: Path | None = None

    def handle_message(self, message: messages.Message) -> None:
        try:
            if isinstance(message, messages.TransferredFiles) and self._root:
                file_transfer.unpack_files(self._root, message)
            elif isinstance(message, Steer) and self._root:
                images = file_transfer.resolve_image_paths(self._root, message.images)
                self._inbox.put_nowait(replace(message, images=images))
            elif isinstance(message, InboxMessage) and not self._cancelled:
                self._cancelled = isinstance(message, Cancel)
                self._inbox.put_nowait(message)
        except Refusal as refusal:
            log.warning("%s", refusal)

    def abort(self, reason: str) -> None:
        """Stop the job without a request from the controller."""
        if not self._cancelled:
            self._abort_message = (
                f"The worker on {self._worker_info.host} {reason} during the turn."
            )
            self.handle_message(Cancel())

    async def run(self, previous_turns: list[RunningJob]) -> None:
        """Run the job after `previous_turns` of the same conversation, which are being stopped."""
        self._emit(messages.JobStarted())
        try:
            outcome = await self._execute(previous_turns)
        except Refusal as refusal:
            outcome = TurnOutcome("error", "failed", str(refusal))
        except Exception as error:
            log.exception("A job failed")
            outcome = TurnOutcome("error", "failed", f"The worker failed: {error!r}")
        if self._abort_message and outcome.state != "ok":
            outcome = TurnOutcome("error", "cut_off", self._abort_message)
        elif outcome.failure in ("missing", "logged_out"):
            outcome = replace(outcome, message=f"On {self._worker_info.host}: {outcome.message}")
        self._emit(outcome)
        self.finished.set()

    async def _execute(self, previous_turns: list[RunningJob]) -> TurnOutcome:
        match job_request := self._request:
            case messages.RunTurn(request=request):
                launch = restrict_launch(self._worker_info, request.launch)
                self._root = launch.root
                file_transfer.unpack_files(launch.root, job_request.transferred)
                for turn in previous_turns:
                    await turn.finished.wait()
                if self._cancelled:
                    return TurnOutcome("cancelled")
                images = file_transfer.resolve_image_paths(launch.root, request.images)
                request = replace(request, launch=launch, images=images)
                return await self._engines.get_engine(job_request.engine).run_turn(
                    request, self._inbox, self._emit
                )
            case messages.RunCheck():
                return await self._run_check(job_request)
            case messages.Discover():
                engines = await asyncio.gather(*map(self._engines.discover, self._engines.names))
                self._emit(messages.EnginesDiscovered(engines=engines))
                return TurnOutcome("ok")

    async def _run_check(self, job_request: messages.RunCheck) -> TurnOutcome:
        launch = restrict_launch(self._worker_info, job_request.launch)
        if self._worker_info.permission == "plan":
            raise Invalid(
                f"The worker on {self._worker_info.host} accepts only plan, so runs no check."
            )
        environ = build_agent_environment(os.environ, launch.billing)
        command_task = asyncio.create_task(
            LocalCommandRunner(environ).run_command(
                job_request.command, launch.cwd, job_request.timeout
            )
        )
        cancel_task = asyncio.create_task(self._inbox.get())
        cancel_task.add_done_callback(lambda _: command_task.cancel())
        await asyncio.wait([command_task])
        cancel_task.cancel()
        if command_task.cancelled():
            return TurnOutcome("cancelled")
        self._emit(command_task.result())
        return TurnOutcome("ok")
