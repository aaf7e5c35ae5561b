"""The messages between a controller and a worker. `docs/hosts.md` describes the protocol.

Each connection to Redis has a new random id, its *link*. A failed link is never reused, so no stale
or replayed data in Redis can reach either side.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from agentui.protocol import codec
from agentui.protocol.engine_info import Capabilities, EngineInfo
from agentui.protocol.states import Permission
from agentui.protocol.turns import (
    EngineOutput,
    InboxMessage,
    LaunchConfig,
    TurnOutcome,
    TurnRequest,
)
from agentui.system.commands import CommandResult

HEARTBEAT_INTERVAL = 2.0  # seconds between a controller's `Hello` broadcasts
# A worker times out first, so that its turns have stopped before they can be resumed elsewhere.
WORKER_TIMEOUT = 8.0
CONTROLLER_TIMEOUT = 12.0

BROADCAST_CHANNEL = "agentui:workers"


def get_worker_channel(worker: str) -> str:
    """Return the command channel of the link `worker`. Its job queue has the same name."""
    return f"agentui:worker:{worker}"


def get_controller_stream(controller: str) -> str:
    return f"agentui:controller:{controller}"


def get_claim_key(job: str) -> str:
    return f"agentui:claim:{job}"


# From a controller.


@dataclass(frozen=True, kw_only=True)
class Hello:
    """Each worker replies with a `Heartbeat`, after its `WorkerInfo` if it is not in `known`."""

    link: str
    controller: str  # the same across restarts
    known: list[str]


@dataclass(frozen=True, kw_only=True)
class TransferredFiles:
    """Files that only the controller has, in base64, by path from `.agentui/local/`."""

    files: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class RunTurn:
    engine: str
    request: TurnRequest
    transferred: TransferredFiles


@dataclass(frozen=True, kw_only=True)
class RunCheck:
    command: str
    launch: LaunchConfig
    timeout: float


@dataclass(frozen=True)
class Discover:
    pass


JobRequest = RunTurn | RunCheck | Discover


@dataclass(frozen=True, kw_only=True)
class Warm:
    engine: str
    launch: LaunchConfig


# From a worker.


@dataclass(frozen=True, kw_only=True)
class WorkerInfo:
    id: str  # stable across restarts, so that its conversations are routed back to it
    host: str
    machine: str
    projects: dict[str, Path]  # by slug
    permission: Permission  # the widest that it accepts
    capabilities: dict[str, Capabilities]


@dataclass(frozen=True, kw_only=True)
class Heartbeat:
    jobs: int  # for all controllers
    load: float  # the machine's load average per core


@dataclass(frozen=True)
class JobStarted:
    """The worker has started the job, and now accepts commands for it."""


@dataclass(frozen=True, kw_only=True)
class EnginesDiscovered:
    engines: list[EngineInfo] = field(default_factory=list)


@dataclass(frozen=True)
class WorkerDisconnected:
    """The last message on a worker's link."""


Message = (Hello | TransferredFiles | JobRequest | Warm | InboxMessage) | (
    WorkerInfo
    | Heartbeat
    | JobStarted
    | EnginesDiscovered
    | CommandResult
    | WorkerDisconnected
    | EngineOutput
    | TurnOutcome
)
_MESSAGE_TYPES = {kind.__name__: kind for kind in get_args(Message)}


def encode_message(job: str, message: Message) -> str:
    """Encode `message` as one line. `job` is empty if it belongs to no job."""
    return f"{job}\t{type(message).__name__}\t{codec.encode(message)}"


def decode_messages(lines: str) -> Iterator[tuple[str, Message]]:
    for line in lines.split("\n"):
        job, kind, data = line.split("\t", 2)
        yield job, codec.decode_received(_MESSAGE_TYPES[kind], data)
