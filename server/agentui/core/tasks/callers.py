"""Determines whether an agent started the process that sent a request."""

from dataclasses import dataclass

from agentui.core.tasks.coordinator import TaskCoordinator
from agentui.core.turns.runner import TurnRunner
from agentui.engines.registry import EngineRegistry
from agentui.system import process_ancestry


@dataclass
class AgentCaller:
    # `None` between turns, and for a process that no CLI started, such as a check.
    turn: TurnRunner | None


class CallerResolver:
    def __init__(self, engines: EngineRegistry, coordinator: TaskCoordinator) -> None:
        self._engines = engines
        self._coordinator = coordinator

    def find_agent(self, ancestry_header: str | None) -> AgentCaller | None:
        """Return `None` if the caller is the user."""
        marker = process_ancestry.find_origin_marker(ancestry_header) if ancestry_header else None
        if marker is None:
            return None
        conversation = self._engines.pool.find_conversation_by_marker(marker)
        return AgentCaller(self._coordinator.find_running_turn(conversation))
