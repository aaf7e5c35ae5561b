"""The interface that every engine implements."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from agentui.protocol.engine_info import Capabilities, EngineInfo
from agentui.protocol.turns import (
    EngineOutput,
    InboxMessage,
    LaunchConfig,
    TurnOutcome,
    TurnRequest,
)

Inbox = asyncio.Queue[InboxMessage]
Emit = Callable[[EngineOutput], None]


class Engine(Protocol):
    name: str
    capabilities: Capabilities

    def warm(self, launch: LaunchConfig) -> None:
        """Prepare for a possible turn with `launch`. Returns immediately and never raises."""

    async def run_turn(self, request: TurnRequest, inbox: Inbox, emit: Emit) -> TurnOutcome:
        """Run one turn. A failure is returned as the outcome, after which nothing is emitted.

        `emit` is synchronous, since a queue between engine and caller would cost more than all
        the other work on a delta. All text is valid Unicode, with no lone surrogates.
        """

    async def discover(self) -> EngineInfo:
        """Detect the installation, login and models, without spending the user's quota."""
