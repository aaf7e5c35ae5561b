"""The state of a running turn: its output callback, pending questions and outcome."""

import asyncio
import secrets
from collections.abc import Callable

from agentui.engines import permissions
from agentui.engines.base import Emit
from agentui.protocol.events import Answer, Choice, Question, ToolCall
from agentui.protocol.turns import (
    Answered,
    EngineOutput,
    LaunchConfig,
    QuestionWithdrawn,
    TurnOutcome,
    TurnRequest,
)

AnswerCallback = Callable[[Answer], None]

CANCELLED = TurnOutcome("cancelled")
COMPACTED = "The conversation so far was summarised."
_MAX_TITLE_LENGTH = 200


class ActiveTurn:
    def __init__(self, request: TurnRequest, emit: Emit) -> None:
        self.request = request
        self.emit = emit
        self.outcome: TurnOutcome | None = None
        self.finished = asyncio.Event()
        self.cancelled = False  # a `Cancel` message was received
        self.used_tools = False
        self.granted: list[str] = []  # patterns that the user chose to always allow in this turn
        # Keyed by the CLI's request id.
        self._pending_questions: dict[object, tuple[Question, AnswerCallback]] = {}

    @property
    def is_stopped(self) -> bool:
        """Whether the turn is cancelled or finished, so that no tool call may start."""
        return self.cancelled or self.outcome is not None

    def finish(self, outcome: TurnOutcome) -> None:
        """Set `outcome` and discard later output. Only the first call has an effect."""
        if self.outcome is None:
            for key in list(self._pending_questions):
                self.withdraw_question(key)
            self.outcome = CANCELLED if self.cancelled else outcome
            self.emit = _discard_output
            self.finished.set()

    def emit_tool_call(self, tool: ToolCall) -> None:
        self.used_tools = True
        self.emit(tool)

    def request_approval(
        self,
        key: object,
        tool: ToolCall,
        verdict: permissions.Verdict,
        reply: AnswerCallback,
        pattern: str | None = None,
    ) -> None:
        """Call `reply` immediately or, if `verdict` is `ask`, when the user answers."""
        if self.is_stopped:
            reply(Answer(allow=False, message="The turn was stopped."))
        elif verdict == "ask":
            title = f"{tool.name}: {tool.title}" if tool.title else tool.name
            question = Question(
                id=_generate_question_id(), kind="approval", title=title, tool=tool, pattern=pattern
            )
            self._emit_question(key, question, reply)
        elif verdict == "allow":
            reply(Answer())
        else:
            reply(Answer(allow=False, message=permissions.explain_denial(self.request.launch)))

    def ask_user(self, key: object, choices: list[Choice], reply: AnswerCallback) -> None:
        """Emit the agent's `choices` as a question, and call `reply` with the user's answer."""
        title = choices[0].question
        self._emit_question(
            key,
            Question(id=_generate_question_id(), kind="question", title=title, choices=choices),
            reply,
        )

    def withdraw_question(self, key: object) -> None:
        if pending := self._pending_questions.pop(key, None):
            self.emit(QuestionWithdrawn(pending[0].id))

    def handle_answer(self, answered: Answered) -> None:
        for key, (question, reply) in self._pending_questions.items():
            if question.id == answered.question:
                del self._pending_questions[key]
                if answered.answer.allow and answered.answer.always and question.pattern:
                    self.granted.append(question.pattern)
                reply(answered.answer)
                return

    def _emit_question(self, key: object, question: Question, reply: AnswerCallback) -> None:
        self._pending_questions[key] = (question, reply)
        self.emit(question)


def format_tool_title(launch: LaunchConfig, subject: str) -> str:
    """Return `subject` as one truncated line, without a leading `launch.root`."""
    line = " ".join(subject.removeprefix(f"{launch.root}/")[: _MAX_TITLE_LENGTH * 10].split())
    return line if len(line) <= _MAX_TITLE_LENGTH else line[: _MAX_TITLE_LENGTH - 1] + "…"


def _generate_question_id() -> str:
    return secrets.token_hex(8)


def _discard_output(output: EngineOutput) -> None:
    pass
