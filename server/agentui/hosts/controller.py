"""A controller's connection to Redis, with the connected workers and their jobs."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

lazy from redis.asyncio import Redis
lazy from saq.queue.redis import RedisQueue

from agentui.hosts import messages
from agentui.hosts.redis_connection import Outbox, claim_job
from agentui.protocol.turns import Cancel, TurnOutcome

STREAM_TTL = 60  # seconds before a dead controller's stream expires
NOT_STARTED = TurnOutcome("error", "offline", "The host went away before the work reached it.")

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Job:
    on_message: Callable[[messages.Message], None]
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    started: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Future[TurnOutcome] = field(default_factory=asyncio.Future)


@dataclass(kw_only=True, eq=False)
class WorkerConnection:
    """A worker, for the lifetime of one link."""

    link: str
    info: messages.WorkerInfo
    heartbeat: messages.Heartbeat = field(
        default_factory=lambda: messages.Heartbeat(jobs=0, load=0)
    )
    last_seen: float = field(default_factory=time.monotonic)
    last_selected: float = 0.0  # when it was last given a new conversation
    jobs: dict[str, Job] = field(default_factory=dict)


class ControllerConnection:
    def __init__(self, redis: Redis, controller: str, on_change: Callable[[], None]) -> None:
        self.workers: dict[str, WorkerConnection] = {}  # by link
        self.opened = time.monotonic()
        self._redis, self._controller, self._on_change = redis, controller, on_change
        self._link = secrets.token_hex(12)
        self._stream = messages.get_controller_stream(self._link)
        self._outbox = Outbox(
            redis, lambda pipeline, channel, lines: pipeline.publish(channel, lines)
        )
        self._tasks = asyncio.TaskGroup()
        self._enqueue_slots = asyncio.Semaphore(8)

    async def run(self) -> None:
        """Run until the connection fails, which ends every job."""
        try:
            await self._redis.xadd(self._stream, {"": ""}, maxlen=0, approximate=False)
            async with self._tasks:
                for coroutine in (self._send_heartbeats(), self._read_stream(), self._outbox.run()):
                    self._tasks.create_task(coroutine)
        finally:
            for worker in list(self.workers.values()):
                self._remove_worker(worker)
                for job in list(worker.jobs.values()):
                    _finish_job(worker, job, _build_lost_outcome(worker))

    async def run_job(
        self, worker: WorkerConnection, request: messages.JobRequest, job: Job
    ) -> TurnOutcome:
        """Run `request` on `worker`. Cancelling this call cancels the job."""
        try:
            self._tasks.create_task(self._enqueue(worker, request, job))
        except RuntimeError:  # the connection has just broken
            return NOT_STARTED
        worker.jobs[job.id] = job
        try:
            return await asyncio.shield(job.ended)
        finally:
            if worker.jobs.pop(job.id, None):
                self.send_message(worker, Cancel(), job.id)

    def send_message(
        self, worker: WorkerConnection, message: messages.Message, job: str = ""
    ) -> None:
        self._outbox.send(messages.get_worker_channel(worker.link), message, job)

    async def _enqueue(
        self, worker: WorkerConnection, request: messages.JobRequest, job: Job
    ) -> None:
        job_arguments = {"controller": self._link, "work": messages.encode_message(job.id, request)}
        async with self._enqueue_slots:  # each concurrent enqueue takes a connection
            queue = self._get_queue(worker)
            await queue.enqueue(
                "work", key=job.id, kwargs=job_arguments, timeout=0, retries=1, ttl=-1
            )

    def _get_queue(self, worker: WorkerConnection) -> RedisQueue:
        return RedisQueue(self._redis, messages.get_worker_channel(worker.link))

    async def _send_heartbeats(self) -> None:
        while True:
            workers = list(self.workers.values())
            hello = messages.Hello(
                link=self._link, controller=self._controller, known=list(self.workers)
            )
            pipeline = self._redis.pipeline(transaction=False)
            pipeline.expire(self._stream, STREAM_TTL)
            pipeline.publish(messages.BROADCAST_CHANNEL, messages.encode_message("", hello))
            pipeline.pubsub_numsub(
                *(messages.get_worker_channel(worker.link) for worker in workers)
            )
            async with asyncio.timeout(messages.CONTROLLER_TIMEOUT - messages.HEARTBEAT_INTERVAL):
                stream_exists, _, listeners = await pipeline.execute()
                if not stream_exists:
                    raise ConnectionError("it has lost its data")
                for worker, (_, count) in zip(workers, listeners, strict=True):
                    if (
                        not count
                        or time.monotonic() - worker.last_seen > messages.CONTROLLER_TIMEOUT
                    ):
                        # Send it through the stream, so that the worker's last messages are read
                        # first.
                        await self._redis.xadd(self._stream, {worker.link: _DISCONNECTED_MESSAGE})
            await asyncio.sleep(messages.HEARTBEAT_INTERVAL)

    async def _read_stream(self) -> None:
        last_id, trimmed_at = b"0", time.monotonic()
        while True:
            [(_, entries)] = await self._redis.xread({self._stream: last_id}, count=256, block=0)
            ended = False
            for last_id, fields in entries:  # noqa: B007 (the next read starts after `last_id`)
                for link, lines in fields.items():
                    ended |= self._handle_lines(link.decode(), lines.decode())
            if ended or time.monotonic() - trimmed_at > messages.HEARTBEAT_INTERVAL:
                trimmed_at, (milliseconds, count) = time.monotonic(), last_id.decode().split("-")
                first_unread_id = f"{milliseconds}-{int(count) + 1}"
                await self._redis.xtrim(self._stream, minid=first_unread_id, approximate=False)

    def _handle_lines(self, link: str, lines: str) -> bool:
        """Handle a worker's messages, and return whether any of them ended a job."""
        try:
            decoded = list(messages.decode_messages(lines))
        except ValueError, KeyError:
            log.warning("A worker runs another version of AgentUI, and is left out.")
            decoded = [("", messages.WorkerDisconnected())]
        for id, message in decoded:
            worker = self.workers.get(link)
            if isinstance(message, messages.WorkerInfo) and not worker:
                self.workers[link] = WorkerConnection(link=link, info=message)
                self._on_change()
            # The job was abandoned, so it must stop.
            elif id and not (worker and id in worker.jobs):
                self._outbox.send(messages.get_worker_channel(link), Cancel(), id)
            elif worker:
                worker.last_seen = time.monotonic()
                self._handle_message(worker, id, message)
        return any(isinstance(message, TurnOutcome) for _, message in decoded)

    def _handle_message(self, worker: WorkerConnection, id: str, message: messages.Message) -> None:
        match message:
            case messages.Heartbeat():
                worker.heartbeat = message
            case messages.WorkerDisconnected():
                self._remove_worker(worker)
                self._tasks.create_task(self._abandon_jobs(worker))
            case messages.JobStarted():
                worker.jobs[id].started.set()
            case TurnOutcome():
                _finish_job(worker, worker.jobs[id], message)
            case _ if id:
                worker.jobs[id].on_message(message)

    def _remove_worker(self, worker: WorkerConnection) -> None:
        del self.workers[worker.link]
        self._on_change()

    async def _abandon_jobs(self, worker: WorkerConnection) -> None:
        """A job that the worker never claimed is safe to run elsewhere."""
        jobs, queue = list(worker.jobs.values()), self._get_queue(worker)
        try:
            for job in jobs:
                if await claim_job(self._redis, job.id) and not job.started.is_set():
                    _finish_job(worker, job, NOT_STARTED)
        finally:
            for job in jobs:
                _finish_job(worker, job, _build_lost_outcome(worker))
        queue_keys = (queue.namespace(name) for name in ("queued", "active", "incomplete"))
        await self._redis.delete(*queue_keys, *(queue.job_id(job.id) for job in jobs))


_DISCONNECTED_MESSAGE = messages.encode_message("", messages.WorkerDisconnected())


def _finish_job(worker: WorkerConnection, job: Job, outcome: TurnOutcome) -> None:
    if worker.jobs.pop(job.id, None):
        job.ended.set_result(outcome)


def _build_lost_outcome(worker: WorkerConnection) -> TurnOutcome:
    location = f"{worker.info.host} ({worker.info.machine})"
    return TurnOutcome("error", "cut_off", f"The worker on {location} was lost during the turn.")
