"""The hosts that a controller can use, on the Redis server that registry.yaml names."""

import asyncio
import logging
import secrets
import time
from dataclasses import dataclass
from itertools import groupby

lazy from redis.asyncio import Redis

from agentui.protocol.engine_info import EngineInfo
from agentui.protocol.errors import Invalid
from agentui.protocol.states import Permission
from agentui.protocol.turns import LaunchConfig
from agentui.system.callbacks import Signal
lazy from agentui.hosts import messages
lazy from agentui.hosts.controller import ControllerConnection, Job, WorkerConnection
lazy from agentui.hosts.redis_connection import keep_connected

WORKER_DISCOVERY_DELAY = 2.25  # heartbeat intervals for all workers to answer a new connection
DISCOVERY_TIMEOUT = 30.0
MAX_WARMED = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class WorkerView:
    id: str
    machine: str
    projects: list[str]
    permission: Permission
    turns: int
    load: float
    engines: list[EngineInfo] | None  # None unless requested, or if the worker did not answer


@dataclass(frozen=True, kw_only=True)
class HostView:
    name: str
    workers: list[WorkerView]  # empty while it is offline


class HostRegistry:
    def __init__(self, controller: str) -> None:
        self._is_closed = False
        self.changed = Signal[()]()  # a worker, or Redis, came or went
        self.url: str | None = None
        self.problem: str | None = None
        self.connection: ControllerConnection | None = None
        self._controller = controller
        self._is_problem_permanent = False
        self._connections: set[asyncio.Task[None]] = set()
        self._warmed: dict[str, WorkerConnection] = {}  # by conversation

    def set_redis_url(self, url: str | None) -> None:
        if url != self.url:
            for task in self._connections:
                task.cancel()
            self.url, self.problem, self._is_problem_permanent = url, None, False
            if url:
                self._connections.add(connection := asyncio.create_task(self._connect(url)))
                connection.add_done_callback(self._connections.discard)
            self._notify_listeners()

    async def close(self) -> None:
        self._is_closed = True
        self.set_redis_url(None)
        await asyncio.gather(*self._connections, return_exceptions=True)

    def must_wait_for_host(self, host: str) -> bool:
        """Return whether a task for `host` must wait. If waiting cannot help, its turn fails."""
        return bool(self.url) and not self._is_problem_permanent and not self._list_connected(host)

    def list_workers(self, host: str, project: str) -> list[WorkerConnection]:
        """Empty while the host is offline."""
        if not self.url:
            raise Invalid(f"To reach the host {host}, set `redis:` in registry.yaml.")
        if self._is_problem_permanent:
            raise Invalid(self.problem)
        online = self._list_connected(host)
        serving = [worker for worker in online if project in worker.info.projects]
        if online and not serving:
            raise Invalid(
                f"No worker of {host} serves the project {project}. "
                f"Start one there with `-p {project}=DIR`."
            )
        return serving

    async def find_worker(self, host: str, project: str, worker_id: str) -> WorkerConnection | None:
        """Return the worker with `worker_id`, waiting for it if the connection is new."""
        while self.connection:
            matches = [
                worker for worker in self.list_workers(host, project) if worker.info.id == worker_id
            ]
            if (
                matches
                or time.monotonic()
                > self.connection.opened + WORKER_DISCOVERY_DELAY * messages.HEARTBEAT_INTERVAL
            ):
                return matches[-1] if matches else None
            await asyncio.sleep(0.05)
        return None

    def select_worker(
        self, workers: list[WorkerConnection], launch: LaunchConfig
    ) -> WorkerConnection:
        """Select the worker that warmed this new conversation, or else the least busy one."""
        if (worker := self._warmed.pop(launch.conversation, None)) not in workers:
            worker = min(workers, key=lambda worker: (len(worker.jobs), worker.last_selected))
        assert worker
        worker.last_selected = time.monotonic()
        self._warmed[launch.conversation] = worker
        if len(self._warmed) > MAX_WARMED:
            del self._warmed[next(iter(self._warmed))]
        return worker

    async def list_hosts(self, configured: set[str], *, discover: bool) -> list[HostView]:
        """Return the online hosts, and the `configured` ones even if they are offline."""
        workers = sorted(
            self._list_connected(), key=lambda worker: (worker.info.host, worker.info.id)
        )
        views = await asyncio.gather(*(self._build_view(worker, discover) for worker in workers))
        pairs = groupby(zip(workers, views, strict=True), lambda pair: pair[0].info.host)
        online = {host: [view for _, view in group] for host, group in pairs}
        return [
            HostView(name=name, workers=online.get(name, []))
            for name in sorted(configured | {*online})
        ]

    async def _build_view(self, worker: WorkerConnection, discover: bool) -> WorkerView:
        turns, replies = max(worker.heartbeat.jobs, len(worker.jobs)), list[messages.Message]()
        if discover and self.connection and worker in self._list_connected():
            discovery = self.connection.run_job(
                worker, messages.Discover(), Job(on_message=replies.append)
            )
            await asyncio.gather(
                asyncio.wait_for(discovery, DISCOVERY_TIMEOUT), return_exceptions=True
            )
        return WorkerView(
            id=worker.info.id,
            machine=worker.info.machine,
            projects=list(worker.info.projects),
            permission=worker.info.permission,
            turns=turns,
            load=worker.heartbeat.load,
            engines=next(
                (
                    reply.engines
                    for reply in replies
                    if isinstance(reply, messages.EnginesDiscovered)
                ),
                None,
            ),
        )

    def _list_connected(self, host: str | None = None) -> list[WorkerConnection]:
        workers = self.connection.workers.values() if self.connection else ()
        return [worker for worker in workers if host in (None, worker.info.host)]

    async def _connect(self, url: str) -> None:
        try:
            await keep_connected(url, self._run_connection, self._set_problem)
        except Invalid as refusal:
            self._is_problem_permanent = True
            self._set_problem(str(refusal))

    async def _run_connection(self, redis: Redis) -> None:
        self.connection = connection = ControllerConnection(
            redis, self._controller, self._notify_listeners
        )
        self._set_problem(None)
        try:
            await connection.run()
        finally:
            if self.connection is connection:
                self.connection = None

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            if problem and not self.problem:
                log.warning("%s", problem)
            self.problem = problem
            self._notify_listeners()

    def _notify_listeners(self) -> None:
        if not self._is_closed:
            self.changed.emit()


async def probe_hosts(url: str, configured: set[str]) -> tuple[str | None, list[HostView]]:
    """For a command with no server: return the error from the Redis at `url`, and its hosts."""
    registry = HostRegistry(secrets.token_hex(8))
    registry.set_redis_url(url)
    try:
        while not (registry.problem or registry.connection):
            await asyncio.sleep(0.02)
        # Wait for the workers to answer.
        await asyncio.sleep(0 if registry.problem else messages.HEARTBEAT_INTERVAL / 2)
        return registry.problem, await registry.list_hosts(configured, discover=True)
    finally:
        await registry.close()
