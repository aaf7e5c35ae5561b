"""Track a turn's output to detect compaction loops, running tool calls and empty replies."""

from agentui.engines.errors import EngineError
from agentui.protocol.events import Delta, Notice, ToolCall, ToolResult
from agentui.protocol.turns import EngineOutput, Steered, TurnOutcome

MAX_COMPACTIONS = 5  # in one turn, with no tool call or steer between them


class Progress:
    def __init__(self, command: str) -> None:
        self._command = command
        self.running_calls: set[str] = set()
        self.output_count = 0
        self._has_result = False
        self._compaction_count = 0

    def record_output(self, output: EngineOutput) -> None:
        """Raises `EngineError` when the CLI is in a compaction loop."""
        self.output_count += 1
        match output:
            case Delta():
                if not self._has_result and output.role == "assistant":
                    self._has_result = bool(output.text.strip())
            case ToolCall():
                self.running_calls.add(output.call)
                self._has_result, self._compaction_count = True, 0
            case ToolResult():
                self.running_calls.discard(output.call)
            case Steered():
                self._compaction_count = 0
            case Notice(kind="compacted"):
                self._compaction_count += 1
                if self._compaction_count >= MAX_COMPACTIONS:
                    raise EngineError(
                        "failed",
                        f"{self._command} compacted the conversation {MAX_COMPACTIONS} times "
                        "without calling a tool, and was stopped: the model's context window is "
                        "too small for its prompt. Choose a model with a larger window, or raise "
                        f"the window in {self._command}'s settings.",
                    )

    def check_outcome(self, outcome: TurnOutcome) -> TurnOutcome:
        """Replaces `ok` with an error if the turn had neither a reply nor a tool call."""
        if outcome.state != "ok" or self._has_result:
            return outcome
        return TurnOutcome(
            "error",
            "failed",
            f"{self._command} ended the turn with no reply and no tool call, and gave no reason. "
            "A hook may have blocked the prompt, or the model's response was empty or filtered.",
        )
