"""`agentui worker`: runs jobs from any controller on its Redis, and stops them on disconnect."""

import asyncio
import os
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

lazy from redis.asyncio import Redis
lazy from redis.asyncio.client import PubSub
lazy from saq import Status
lazy from saq.queue.redis import RedisQueue

from agentui.engines.registry import EngineRegistry
from agentui.hosts import messages
from agentui.hosts.jobs import RunningJob, restrict_launch
from agentui.hosts.redis_connection import Outbox, claim_job, keep_connected
from agentui.protocol.errors import Refusal
from agentui.system.timers import get_boot_time

SHUTDOWN_TIMEOUT = 4.0  # seconds for turns to stop and for their last messages to be sent
MAX_UNACKNOWLEDGED = 3  # replies to one controller before the user is warned

WAITING_STATUS = "Connected to Redis. Waiting for a controller."
UNACKNOWLEDGED_STATUS = (
    "A controller calls, but does not hear this worker. Give both the same version of AgentUI, "
    "and the same database number at the end of their Redis URLs."
)


@dataclass
class _Controller:
    id: str
    last_seen: float  # `get_boot_time`, since the controller's timeout runs during system sleep
    jobs: dict[str, RunningJob] = field(default_factory=dict)


class Worker:
    def __init__(
        self, info: messages.WorkerInfo, engines: EngineRegistry, on_status: Callable[[str], None]
    ) -> None:
        self._info, self._engines, self._on_status = info, engines, on_status
        self._running: dict[RunningJob, asyncio.Task[None]] = {}
        self._controllers: dict[str, _Controller] = {}  # by link
        self._outbox: Outbox | None = None
        self._unacknowledged: Counter[str] = Counter()  # replies, by controller link
        self._is_stopping = False
        self._status = ""

    async def run(self, url: str, stop: asyncio.Event) -> None:
        connection = asyncio.create_task(
            keep_connected(url, self._run_connection, self._report_status)
        )
        connection.add_done_callback(lambda _: stop.set())
        await stop.wait()
        self._is_stopping = True
        for running_job in self._running:
            running_job.abort("was stopped")
        await self._engines.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(SHUTDOWN_TIMEOUT):
                for running_job in list(self._running):
                    await running_job.finished.wait()
                if self._outbox and self._controllers:
                    for link in self._controllers:
                        self._outbox.send(link, messages.WorkerDisconnected())
                    await self._outbox.emptied.wait()
        connection.cancel()
        with suppress(asyncio.CancelledError):
            await connection

    async def _run_connection(self, redis: Redis) -> None:
        link = secrets.token_hex(12)
        self._outbox = outbox = Outbox(
            redis,
            lambda pipeline, controller_link, lines: pipeline.xadd(
                messages.get_controller_stream(controller_link), {link: lines}, nomkstream=True
            ),
        )
        try:
            async with redis.pubsub() as pubsub, asyncio.TaskGroup() as tasks:
                async with asyncio.timeout(messages.WORKER_TIMEOUT):
                    await pubsub.subscribe(
                        messages.get_worker_channel(link), messages.BROADCAST_CHANNEL
                    )
                self._report_status(WAITING_STATUS)
                tasks.create_task(outbox.run())
                tasks.create_task(self._read_messages(pubsub, link, outbox))
                tasks.create_task(self._expire_controllers(pubsub))
                tasks.create_task(self._consume_jobs(redis, link, outbox))
        finally:
            self._outbox = None
            for controller in list(self._controllers):
                self._remove_controller(controller)

    async def _read_messages(self, pubsub: PubSub, link: str, outbox: Outbox) -> None:
        while True:
            async with asyncio.timeout(messages.WORKER_TIMEOUT):  # at least a ping is answered
                received = await pubsub.get_message(timeout=None)
            if not received or received["type"] != "message":
                continue
            try:
                decoded = list(messages.decode_messages(received["data"].decode()))
            except ValueError, KeyError:
                self._report_status(
                    "A controller runs another version of AgentUI, and is left out."
                )
                continue
            for job, message in decoded:
                if isinstance(message, messages.Hello):
                    self._handle_hello(message, link, outbox)
                elif isinstance(message, messages.Warm):
                    with suppress(Refusal):  # the turn will report the error
                        launch = restrict_launch(self._info, message.launch)
                        self._engines.get_engine(message.engine).warm(launch)
                else:
                    for controller in self._controllers.values():
                        if running_job := controller.jobs.get(job):
                            running_job.handle_message(message)

    def _handle_hello(self, hello: messages.Hello, link: str, outbox: Outbox) -> None:
        for other, known in list(self._controllers.items()):
            # The controller has abandoned the jobs of its previous link, and of a worker that it
            # removed.
            if known.id == hello.controller and (other != hello.link or link not in hello.known):
                self._remove_controller(other)
        controller = self._controllers.setdefault(hello.link, _Controller(hello.controller, 0))
        controller.last_seen = get_boot_time()
        if link in hello.known:
            self._unacknowledged.clear()
            self._report_status(f"Serving {', '.join(self._info.projects)}.")
        elif not self._is_stopping:
            outbox.send(hello.link, self._info)
            self._unacknowledged[hello.link] += 1
            if self._unacknowledged[hello.link] > MAX_UNACKNOWLEDGED:
                self._report_status(UNACKNOWLEDGED_STATUS)
        load = os.getloadavg()[0] / (os.process_cpu_count() or 1)
        outbox.send(hello.link, messages.Heartbeat(jobs=len(self._running), load=round(load, 2)))

    async def _expire_controllers(self, pubsub: PubSub) -> None:
        while True:
            await asyncio.sleep(messages.HEARTBEAT_INTERVAL / 2)
            for link, controller in list(self._controllers.items()):
                if get_boot_time() - controller.last_seen > messages.WORKER_TIMEOUT:
                    self._remove_controller(link)
                    if not self._controllers:
                        self._report_status(WAITING_STATUS)
            await pubsub.ping()

    def _remove_controller(self, link: str) -> None:
        for running_job in self._controllers.pop(link).jobs.values():
            running_job.abort("lost its controller")

    async def _consume_jobs(self, redis: Redis, link: str, outbox: Outbox) -> None:
        """Use SAQ only for delivery: each job is marked complete at once, so it never repeats."""
        queue = RedisQueue(redis, messages.get_worker_channel(link))
        while True:
            if not (job := await queue.dequeue()):
                continue
            job_arguments = job.kwargs or {}
            [(id, request)] = messages.decode_messages(job_arguments["work"])
            if (
                isinstance(request, messages.JobRequest)
                and not self._is_stopping
                and await claim_job(redis, id)
            ):
                self._start_job(job_arguments["controller"], id, request, outbox)
            await job.finish(Status.COMPLETE)

    def _start_job(self, link: str, id: str, request: messages.JobRequest, outbox: Outbox) -> None:
        running_job = RunningJob(
            request, self._info, self._engines, partial(outbox.send, link, job=id)
        )
        if controller := self._controllers.get(link):
            controller.jobs[id] = running_job
        else:
            running_job.abort("lost its controller")
        conversation = running_job.conversation
        previous_turns = [
            other for other in self._running if conversation and other.conversation == conversation
        ]

        def remove_job(_: object) -> None:
            del self._running[running_job]
            if controller:
                del controller.jobs[id]

        self._running[running_job] = asyncio.create_task(running_job.run(previous_turns))
        self._running[running_job].add_done_callback(remove_job)

    def _report_status(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self._on_status(status)
