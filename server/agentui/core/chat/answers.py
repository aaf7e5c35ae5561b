"""Answers an open question, and saves the pattern of an "Always allow"."""

from dataclasses import dataclass

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.questions import OpenQuestions
from agentui.protocol.errors import Invalid
from agentui.protocol.events import Answer, Question


@dataclass(frozen=True)
class AnswerService:
    questions: OpenQuestions
    catalog: ProjectCatalog

    async def answer_question(self, id: str, answer: Answer) -> Question:
        question = self.questions.get_question(id)
        if answer.allow and answer.always:
            if not (question.pattern and question.project and question.agent):
                raise Invalid("This cannot be allowed always. Allow it once instead.")
            await self.catalog.add_allow_pattern(question.project, question.agent, question.pattern)
        return self.questions.answer_question(id, answer)
