"""Maintains a connection to Redis, and writes messages to it in order."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from urllib.parse import urlsplit

lazy from redis.asyncio import Redis
lazy from redis.asyncio.client import Pipeline
lazy from redis.asyncio.retry import Retry
lazy from redis.backoff import NoBackoff
lazy from redis.exceptions import RedisError

from agentui.hosts import messages
from agentui.protocol.errors import Invalid

RECONNECT_DELAY = 1.0  # seconds
CLAIM_TTL = 3600


def create_redis_client(url: str) -> Redis:
    """Return a client with no retries, since a command that may have arrived must not repeat."""
    if not find_spec("saq"):
        raise Invalid("Hosts need the extra `hosts`. In AgentUI's checkout: pip install '.[hosts]'")
    try:
        redis = Redis.from_url(url.strip(), retry=Retry(NoBackoff(), 0), socket_connect_timeout=5)
        pool = redis.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # validates the options; opens no socket
    except ValueError:  # its message could contain the password
        raise Invalid(
            "That is not a Redis URL, such as redis://:PASSWORD@127.0.0.1:6379. "
            "In a password, write # as %23, / as %2F and ? as %3F."
        ) from None
    except TypeError, RedisError:
        raise Invalid(
            "The Redis URL has an unknown option after its `?`. Those for TLS need rediss://."
        ) from None
    return redis


async def keep_connected(
    url: str, on_connect: Callable[[Redis], Awaitable[None]], on_disconnect: Callable[[str], None]
) -> None:
    """Run `on_connect` on each new connection until cancelled. `on_disconnect` gets the cause."""
    while True:
        try:
            async with create_redis_client(url) as redis:
                async with asyncio.timeout(messages.WORKER_TIMEOUT):
                    await redis.time()  # fails for a wrong address or password
                await on_connect(redis)
        except* (RedisError, OSError) as errors:
            url_parts = urlsplit(url.strip())
            address = url_parts.netloc.rpartition("@")[2] or url_parts.path
            error = errors.exceptions[0]
            refused = isinstance(error.__context__, ConnectionRefusedError)
            cause = "nothing listens there." if refused else str(error) or "it does not answer."
            on_disconnect(f"Redis at {address} cannot be used: {cause}")
        await asyncio.sleep(RECONNECT_DELAY)


async def claim_job(redis: Redis, job: str) -> bool:
    """Return True only once: to the worker that runs `job`, or the controller that abandons it."""
    return bool(await redis.set(messages.get_claim_key(job), 1, nx=True, ex=CLAIM_TTL))


class Outbox:
    """Batches the messages that are sent during one write into the next write."""

    def __init__(self, redis: Redis, write: Callable[[Pipeline, str, str], object]) -> None:
        self._redis, self._write = redis, write
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._has_pending = asyncio.Event()
        self.emptied = asyncio.Event()

    def send(self, destination: str, message: messages.Message, job: str = "") -> None:
        self._lines[destination].append(messages.encode_message(job, message))
        self._has_pending.set()
        self.emptied.clear()

    async def run(self) -> None:
        while await self._has_pending.wait():
            self._has_pending.clear()
            pending, self._lines = self._lines, defaultdict(list)
            pipeline = self._redis.pipeline(transaction=False)
            for destination, lines in pending.items():
                self._write(pipeline, destination, "\n".join(lines))
            await pipeline.execute()
            if not self._lines:
                self.emptied.set()
