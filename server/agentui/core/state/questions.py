"""The open questions that await the user's answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from agentui.protocol.errors import Conflict
from agentui.protocol.events import Answer, Question
from agentui.protocol.text import summarize_line
from agentui.store import records
from agentui.store.store import Store
from agentui.system.callbacks import Signal

OnAnswer = Callable[[Answer], None]


class OpenQuestions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: dict[str, tuple[Question, OnAnswer]] = {}
        self.changed = Signal[Question]()  # when one opens or closes

    async def withdraw_stale_questions(self) -> None:
        """Stored questions have no callback after a restart. Those still needed are asked again."""
        for question in await records.list_open_questions(self._store.database):
            self._store.append_event(replace(question, state="withdrawn"))

    def list_questions(self) -> list[Question]:
        return [question for question, _ in self._open.values()]

    def get_question(self, id: str) -> Question:
        if id not in self._open:
            raise Conflict(f"Question {id!r} is not open: it was answered or withdrawn.")
        return self._open[id][0]

    def ask_question(self, question: Question, on_answer: OnAnswer) -> None:
        question.summary = summarize_line(question.title)
        self._open[question.id] = (question, on_answer)
        self._publish_question(question)

    def answer_question(self, id: str, answer: Answer) -> Question:
        self.get_question(id)
        on_answer = self._open[id][1]
        closed = self._close_question(id, "allowed" if answer.allow else "denied", answer)
        on_answer(answer)
        return closed

    def withdraw_question(self, id: str) -> None:
        if id in self._open:
            self._close_question(id, "withdrawn", None)

    def _close_question(
        self, id: str, state: Literal["allowed", "denied", "withdrawn"], answer: Answer | None
    ) -> Question:
        closed = replace(self._open.pop(id)[0], state=state, answer=answer)
        self._publish_question(closed)
        return closed

    def _publish_question(self, question: Question) -> None:
        self._store.append_event(question)
        self.changed.emit(question)
