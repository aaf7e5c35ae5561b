"""Decides from a turn's result whether its task ends, fails over, or has another turn."""

from agentui.core.state.circuit_breakers import CIRCUIT_FAILURES, CircuitBreakers
from agentui.core.tasks import transitions
from agentui.core.turns.context import TurnContext, TurnResult
from agentui.protocol.events import Notice
from agentui.protocol.records import EndState
from agentui.protocol.turns import TurnOutcome
from agentui.store.store import Store

MAX_CRASHES = 2  # automatic restarts of a worker


class RetryPolicy:
    def __init__(self, store: Store, circuit_breakers: CircuitBreakers) -> None:
        self._store, self._circuit_breakers = store, circuit_breakers

    def decide_next_step(self, context: TurnContext, result: TurnResult) -> EndState | None:
        """Return the task's end state, or None after requesting another turn if it needs one."""
        task = context.task
        transitions.apply_turn_result(task, result)
        if task.end_state:
            return task.end_state
        if result.outcome.state == "error":
            return result.end_state or self._handle_failure(context, result.outcome)
        task.attempt.failed_engines = []
        if task.steering or task.feedback:
            transitions.request_turn(task, immediately=True)
            transitions.discard_form(task)
            return None
        if result.outcome.state == "cancelled":
            return EndState("cancelled", "stopped")
        return result.end_state

    def _handle_failure(self, context: TurnContext, outcome: TurnOutcome) -> EndState | None:
        task = context.task
        if outcome.failure == "cut_off":
            return EndState("interrupted", "cut_off", outcome.message)
        if outcome.failure == "offline":  # the turn never began
            transitions.request_turn(task, immediately=True)
            return None
        if not self._record_failure(context, outcome) or task.compact:
            return EndState("error", outcome.failure or "failed", outcome.message)
        text = outcome.message or f"{context.engine_name} failed."
        self._store.append_event(task.stamp(Notice(text=text)))
        transitions.request_turn(task, immediately=True)
        transitions.mark_interrupted(task, task.interruption_reason or outcome.failure)
        return None

    def _record_failure(self, context: TurnContext, outcome: TurnOutcome) -> bool:
        """Update the circuit breaker and `task.attempt`. Return whether a retry may succeed."""
        task, agent, engine_name = context.task, context.agent, context.engine_name
        if outcome.failure in CIRCUIT_FAILURES:
            self._circuit_breakers.open_circuit(engine_name, agent, outcome)
        if outcome.failure == "crashed":
            task.attempt.crashes += 1
            return task.parent is not None and task.attempt.crashes <= MAX_CRASHES
        if outcome.failure == "usage_limit":
            return True
        is_unsupported_fallback = outcome.failure == "unsupported" and engine_name != agent.engine
        if outcome.failure in CIRCUIT_FAILURES or is_unsupported_fallback:
            task.attempt.failed_engines.append(engine_name)
            choice = self._circuit_breakers.choose_engine(agent, task.attempt.failed_engines)
            return choice is not None
        return False
