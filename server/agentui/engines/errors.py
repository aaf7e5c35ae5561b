"""The error that ends a turn."""

from agentui.protocol.states import Failure
from agentui.protocol.turns import TurnOutcome


class EngineError(Exception):
    """Ends the turn, and its process, with an error that names the cause and the fix."""

    def __init__(
        self, failure: Failure, message: str, fix: str | None = None, resets: float | None = None
    ) -> None:
        super().__init__(message)
        self.fix = fix
        self.outcome = TurnOutcome(
            "error", failure, f"{message} Run `{fix}`." if fix else message, resets
        )
