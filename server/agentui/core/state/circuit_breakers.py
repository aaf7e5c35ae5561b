"""One breaker for each engine and model, so that a failure met by one task is not met by all."""

import time
from dataclasses import asdict, dataclass, replace
from functools import partial

from agentui.project.model import Agent
from agentui.protocol.states import Failure
from agentui.protocol.turns import TurnOutcome
from agentui.store.store import Store
from agentui.system.timers import Timers

CIRCUIT_FAILURES: frozenset[Failure] = frozenset({"usage_limit", "logged_out", "missing", "down"})
COOLDOWN_SECONDS = 60.0  # seconds before an engine that was down or logged out is tried again
UNKNOWN_RESET = 300.0  # seconds before retrying an engine whose limit has no reset time
MAX_RESET_SECONDS = 366 * 86400  # a later one is a mistake, and may be past any calendar
CLOCK_SLACK = 1.0


@dataclass(frozen=True)
class OpenCircuit:
    failure: Failure
    message: str
    until: float


class CircuitBreakers:
    def __init__(self, store: Store, timers: Timers) -> None:
        self._store, self._timers = store, timers
        self._open_circuits = store.get_setting("trips", dict[str, OpenCircuit]) or {}

    def choose_engine(self, agent: Agent, tried: list[str]) -> str | OpenCircuit | None:
        """An engine to run on; or else the limit to wait for; or none, if all have failed."""
        engines = [name for name in (agent.engine, *agent.fallback) if name not in tried]
        circuits = [self.get_open_circuit(name, agent) for name in engines]
        if None in circuits:
            return engines[circuits.index(None)]
        if limits := [
            circuit for circuit in circuits if circuit and circuit.failure == "usage_limit"
        ]:
            return min(limits, key=lambda circuit: circuit.until)
        # With no fallback engine, a new attempt is more informative than a cached error.
        return engines[0] if engines else None

    def get_open_circuit(self, engine: str, agent: Agent) -> OpenCircuit | None:
        circuit = self._open_circuits.get(_get_circuit_key(engine, agent))
        return circuit if circuit and circuit.until > time.time() else None

    def open_circuit(self, engine: str, agent: Agent, outcome: TurnOutcome) -> None:
        assert outcome.failure
        now = time.time()
        if outcome.failure != "usage_limit":
            until = now + COOLDOWN_SECONDS
        elif outcome.resets and now < outcome.resets < now + MAX_RESET_SECONDS:
            until = outcome.resets + CLOCK_SLACK
        else:
            until = now + (COOLDOWN_SECONDS if outcome.resets else UNKNOWN_RESET)
        self._open_circuits[_get_circuit_key(engine, agent)] = OpenCircuit(
            outcome.failure, outcome.message or "", until
        )
        self._save_circuits()

    def reset_circuits(self, agent: Agent) -> None:
        for engine in (agent.engine, *agent.fallback):
            self._open_circuits.pop(_get_circuit_key(engine, agent), None)
            self._timers.cancel(("trip", _get_circuit_key(engine, agent)))
        self._save_circuits()

    def handle_clock_jump(self, seconds: float) -> None:
        """Setting the clock back must not keep a circuit open longer. An early retry reopens it."""
        if seconds < 0:
            self._open_circuits = {
                key: replace(circuit, until=circuit.until + seconds)
                for key, circuit in self._open_circuits.items()
            }
        if self._open_circuits:
            self._save_circuits()

    def _expire_circuit(self, key: str) -> None:
        self._open_circuits.pop(key, None)
        self._save_circuits()

    def _save_circuits(self) -> None:
        for key, circuit in self._open_circuits.items():
            self._timers.call_at(("trip", key), circuit.until, partial(self._expire_circuit, key))
        self._store.set_setting(
            "trips", {key: asdict(circuit) for key, circuit in self._open_circuits.items()}
        )


def _get_circuit_key(engine: str, agent: Agent) -> str:
    """A plan's limit says nothing of the same vendor's API key, and some are for one model only."""
    return f"{agent.qualify_engine_name(engine)}/{agent.billing}/{agent.models.get(engine, '')}"
