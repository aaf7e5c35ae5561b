"""Routes that list and answer open questions."""

from fastapi import APIRouter
from pydantic import StrictBool

from agentui.protocol.events import Answer, Question
from agentui.web.dependencies import (
    AnswersDependency,
    QuestionsDependency,
    RequestBody,
)

router = APIRouter(prefix="/api", tags=["questions"])


class AnswerRequest(RequestBody):
    allow: StrictBool | None = None
    always: StrictBool = False
    message: str | None = None
    answers: dict[str, str] | None = None

    def to_answer(self) -> Answer:
        # An empty body allows nothing.
        allow = bool(self.answers or self.always) if self.allow is None else self.allow
        return Answer(
            allow=allow, always=self.always, message=self.message or "", answers=self.answers or {}
        )


@router.get("/questions")
async def list_questions(
    questions: QuestionsDependency,
) -> list[Question]:
    """The open questions."""
    return questions.list_questions()


@router.post("/questions/{id}")
async def answer_question(answers: AnswersDependency, id: str, body: AnswerRequest) -> Question:
    """Answers an open question."""
    return await answers.answer_question(id, body.to_answer())
