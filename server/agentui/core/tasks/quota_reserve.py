"""The share of a subscription's usage windows that scheduled runs leave to the user."""

import time
from collections.abc import Callable
from datetime import datetime

from agentui.core.state.circuit_breakers import CircuitBreakers, OpenCircuit
from agentui.core.state.usage_limits import UsageLimits
from agentui.project.model import Agent


class QuotaReserve:
    def __init__(
        self,
        circuit_breakers: CircuitBreakers,
        usage_limits: UsageLimits,
        get_reserve_percent: Callable[[], float],
    ) -> None:
        self._circuit_breakers, self._usage_limits = circuit_breakers, usage_limits
        self._get_reserve_percent = get_reserve_percent

    def get_reserve_end(self, agent: Agent, failed_engines: list[str]) -> float | None:
        """Return when scheduled work may next use the engine of `agent`, or None if it may now."""
        engine = self._circuit_breakers.choose_engine(agent, failed_engines) or agent.engine
        if isinstance(engine, OpenCircuit):
            return engine.until
        reset_times = [
            window.resets or limits.at + window.minutes * 60
            for limits in self._usage_limits.list_limits()
            if limits.engine == agent.qualify_engine_name(engine) and agent.billing != "api"
            for window in limits.windows
            if 100 - window.used < self._get_reserve_percent()
        ]
        return max((reset for reset in reset_times if reset > time.time()), default=None)


def describe_reserve_wait(until: datetime) -> str:
    return f"Waiting until {until:%a %d %b, %H:%M %Z}, since little is left of a usage window."
