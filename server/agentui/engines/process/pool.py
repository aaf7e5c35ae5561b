"""The processes of all CLI engines: at most one for a conversation, kept warm between turns."""

import asyncio
from collections.abc import Callable
from functools import partial

from agentui.engines.base import Emit, Inbox
from agentui.engines.process.adapter import ProcessAdapter
from agentui.engines.process.executable import Executable
from agentui.protocol.turns import LaunchConfig, TurnOutcome, TurnRequest

AdapterFactory = Callable[[Executable, LaunchConfig], ProcessAdapter]


class ProcessPool:
    def __init__(self, max_idle: int = 12, idle_seconds: float = 900.0) -> None:
        self.max_idle = max_idle
        self._idle_timeout = idle_seconds
        self._lifetime_tasks: dict[
            ProcessAdapter, asyncio.Task[None]
        ] = {}  # until the process exits
        self._idle_timers: dict[ProcessAdapter, asyncio.TimerHandle] = {}  # oldest first
        self._busy_adapters: set[ProcessAdapter] = set()
        self._closed = False

    def warm(self, factory: AdapterFactory, program: Executable, launch: LaunchConfig) -> None:
        if not self._closed and self._busy_adapters.isdisjoint(self._find_adapters(launch)):
            self._mark_idle(self._acquire_adapter(factory, program, launch))

    async def run_turn(
        self,
        factory: AdapterFactory,
        program: Executable,
        request: TurnRequest,
        inbox: Inbox,
        emit: Emit,
    ) -> TurnOutcome:
        if self._closed:
            return TurnOutcome("cancelled")
        if not self._busy_adapters.isdisjoint(self._find_adapters(request.launch)):
            return TurnOutcome(
                "error", "failed", "This conversation is in the middle of another turn."
            )
        adapter = self._acquire_adapter(factory, program, request.launch)
        process_task = self._lifetime_tasks[adapter]
        self._busy_adapters.add(adapter)
        try:
            return await adapter.run_turn(request, inbox, emit)
        finally:
            self._busy_adapters.remove(adapter)
            if adapter.ended.is_set():
                await asyncio.wait([process_task])
            else:
                self._mark_idle(adapter)

    async def close(self) -> None:
        self._closed = True
        for adapter in self._lifetime_tasks:
            self._stop_adapter(adapter)
        if self._lifetime_tasks:
            await asyncio.wait(self._lifetime_tasks.values())

    def find_conversation_by_marker(self, marker: str) -> str | None:
        """Return the conversation whose busy process passes `marker` to its descendants."""
        matches = (adapter for adapter in self._busy_adapters if adapter.process.marker == marker)
        return next((adapter.launch.conversation for adapter in matches), None)

    def _find_adapters(self, launch: LaunchConfig) -> list[ProcessAdapter]:
        return [
            adapter
            for adapter in self._lifetime_tasks
            if adapter.launch.conversation == launch.conversation
            or (launch.session and adapter.session == launch.session)
        ]

    def _acquire_adapter(
        self, factory: AdapterFactory, program: Executable, launch: LaunchConfig
    ) -> ProcessAdapter:
        existing_adapters = self._find_adapters(launch)
        for adapter in existing_adapters:
            if adapter.can_reuse(program, launch):
                self._cancel_idle_timer(adapter)
                return adapter
            self._stop_adapter(adapter)
        adapter = factory(program, launch)
        process_task = asyncio.create_task(
            _run_after_predecessors(
                adapter, [self._lifetime_tasks[existing] for existing in existing_adapters]
            )
        )
        process_task.add_done_callback(partial(self._remove_adapter, adapter))
        self._lifetime_tasks[adapter] = process_task
        return adapter

    def _mark_idle(self, adapter: ProcessAdapter) -> None:
        loop = asyncio.get_running_loop()
        self._idle_timers[adapter] = loop.call_later(
            self._idle_timeout, self._stop_adapter, adapter
        )
        while len(self._idle_timers) > self.max_idle:
            self._stop_adapter(next(iter(self._idle_timers)))

    def _cancel_idle_timer(self, adapter: ProcessAdapter) -> None:
        if timer := self._idle_timers.pop(adapter, None):
            timer.cancel()

    def _stop_adapter(self, adapter: ProcessAdapter) -> None:
        self._cancel_idle_timer(adapter)
        adapter.end()

    def _remove_adapter(self, adapter: ProcessAdapter, process_task: asyncio.Task[None]) -> None:
        self._stop_adapter(adapter)
        del self._lifetime_tasks[adapter]


async def _run_after_predecessors(
    adapter: ProcessAdapter, predecessors: list[asyncio.Task[None]]
) -> None:
    # Two processes on one session raise no error, but the turns of one are silently lost.
    if predecessors:
        await asyncio.wait(predecessors)
    await adapter.run_process()
