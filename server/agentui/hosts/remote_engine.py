"""An engine that runs its turns on a remote host."""

import asyncio
from dataclasses import replace
from pathlib import Path

from agentui.engines.base import Emit, Inbox
from agentui.engines.errors import EngineError
from agentui.hosts import file_transfer, messages
from agentui.hosts.controller import NOT_STARTED, Job, WorkerConnection
from agentui.hosts.registry import HostRegistry
from agentui.protocol.engine_info import Capabilities, EngineInfo
from agentui.protocol.errors import Invalid
from agentui.protocol.turns import (
    Accepted,
    EngineOutput,
    LaunchConfig,
    Steer,
    TurnOutcome,
    TurnRequest,
)
from agentui.system.commands import CommandResult


class RemoteEngine:
    """A session id is the id of the worker that holds it, `@`, and the engine's session id."""

    def __init__(self, hosts: HostRegistry, name: str, host: str, project: str) -> None:
        self.name, self._hosts, self._host, self._project = name, hosts, host, project
        # With no worker, a turn only returns to waiting.
        self.capabilities = Capabilities(tools=True)
        if workers := hosts.list_workers(host, project):
            if name not in workers[0].info.capabilities:
                raise Invalid(f"The worker on {host} has no engine {name!r} in its registry.")
            self.capabilities = workers[0].info.capabilities[name]

    def warm(self, launch: LaunchConfig) -> None:
        workers = self._hosts.list_workers(self._host, self._project)
        if launch.session:
            workers = [
                worker for worker in workers if launch.session.startswith(f"{worker.info.id}@")
            ]
        if workers and self._hosts.connection:
            worker = self._hosts.select_worker(workers, launch)
            warm = messages.Warm(engine=self.name, launch=self._to_remote_launch(launch, worker))
            self._hosts.connection.send_message(worker, warm)

    async def run_turn(self, request: TurnRequest, inbox: Inbox, emit: Emit) -> TurnOutcome:
        hosts, launch = self._hosts, request.launch
        transferred, images = await file_transfer.pack_files(
            launch.root, request.prompt, request.images
        )
        worker_id = (launch.session or "").partition("@")[0]
        session_worker = (
            await hosts.find_worker(self._host, self._project, worker_id) if worker_id else None
        )
        if not (workers := hosts.list_workers(self._host, self._project)):
            return NOT_STARTED
        if worker_id and not session_worker:
            return TurnOutcome("error", "lost_session", "The worker that held it is gone.")
        worker = session_worker or hosts.select_worker(workers, launch)
        remote_launch = self._to_remote_launch(launch, worker)
        self._last_launch = worker, launch
        prompt = _rewrite_paths(request.prompt, launch.root, remote_launch.root)
        request = replace(request, launch=remote_launch, prompt=prompt, images=images)

        def handle_message(message: messages.Message) -> None:
            if isinstance(message, Accepted) and message.session:
                message = replace(message, session=f"{worker.info.id}@{message.session}")
            if isinstance(message, EngineOutput):
                emit(message)

        assert hosts.connection
        job, job_request = (
            Job(on_message=handle_message),
            messages.RunTurn(engine=self.name, request=request, transferred=transferred),
        )
        forwarding = asyncio.create_task(self._forward_inbox(inbox, worker, job, launch.root))
        try:
            return await hosts.connection.run_job(worker, job_request, job)
        finally:
            forwarding.cancel()

    async def run_command(self, command: str, cwd: Path, timeout: float) -> CommandResult:
        """Run `command` on the worker that ran the latest turn."""
        (worker, launch), connection, outcome = (
            self._last_launch,
            self._hosts.connection,
            NOT_STARTED,
        )
        replies: list[messages.Message] = []
        if connection and worker.link in connection.workers:
            remote_launch = self._to_remote_launch(replace(launch, cwd=cwd), worker)
            job_request = messages.RunCheck(command=command, launch=remote_launch, timeout=timeout)
            outcome = await connection.run_job(worker, job_request, Job(on_message=replies.append))
        if outcome.failure in ("offline", "cut_off"):
            raise EngineError("cut_off", f"The worker on {self._host} was lost during the check.")
        if outcome.failure:
            raise Invalid(outcome.message)
        results = (reply for reply in replies if isinstance(reply, CommandResult))
        return next(results, CommandResult(start_error="It was cancelled on the worker."))

    async def discover(self) -> EngineInfo:
        host_views = await self._hosts.list_hosts({self._host}, discover=True)
        workers = next(host.workers for host in host_views if host.name == self._host)
        matches = (
            engine
            for worker in workers
            for engine in worker.engines or ()
            if engine.name == self.name
        )
        offline = f"{self._host} is offline."
        unknown = EngineInfo(
            name=self.name, abilities=self.capabilities, installed=False, problem=offline
        )
        return next(matches, unknown)

    async def _forward_inbox(
        self, inbox: Inbox, worker: WorkerConnection, job: Job, root: Path
    ) -> None:
        connection = self._hosts.connection
        assert connection
        await job.started.wait()
        while command := await inbox.get():
            if isinstance(command, Steer):
                transferred, images = await file_transfer.pack_files(
                    root, command.text, command.images
                )
                text = _rewrite_paths(command.text, root, worker.info.projects[self._project])
                connection.send_message(worker, transferred, job.id)
                command = replace(command, text=text, images=images)
            connection.send_message(worker, command, job.id)

    def _to_remote_launch(self, launch: LaunchConfig, worker: WorkerConnection) -> LaunchConfig:
        root = worker.info.projects[self._project]
        if not launch.cwd.is_relative_to(launch.root):
            raise Invalid(f"{launch.agent} has a host, so its `cwd` must be inside the project.")
        return replace(
            launch,
            session=launch.session and launch.session.partition("@")[2],
            root=root,
            cwd=root / launch.cwd.relative_to(launch.root),
            instructions=_rewrite_paths(launch.instructions, launch.root, root),
        )


def _rewrite_paths(text: str, local_root: Path, remote_root: Path) -> str:
    return text.replace(f"{local_root}/", f"{remote_root}/")
