"""Denies a question in a scheduled run when nobody answers it within `question_timeout`."""

from dataclasses import dataclass
from functools import partial

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.schedules import recurrence
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.questions import OpenQuestions
from agentui.protocol.events import Answer, Question
from agentui.protocol.records import Task
from agentui.protocol.text import summarize_line
from agentui.system.timers import Timers


@dataclass(frozen=True)
class QuestionTimeout:
    catalog: ProjectCatalog
    active_tasks: ActiveTasks
    questions: OpenQuestions
    timers: Timers

    def handle_question_changed(self, question: Question) -> None:
        """Also cancel any other timer whose key is the id of a question that closes."""
        task = self.active_tasks.tasks.get(question.task or "")
        project = task and task.schedule and self.catalog.find_last_valid(task.project)
        if question.state != "open":
            self.timers.cancel(question.id)
        elif task and project:
            timeout = project.question_timeout
            callback = partial(self._deny_question, question, task, timeout)
            self.timers.call_after(question.id, timeout, callback)

    def _deny_question(self, question: Question, task: Task, timeout: float) -> None:
        message = f"Nobody answered in {recurrence.format_duration(timeout)}."
        if question.kind == "wait":  # a turn records its own denials
            task.denied = [*task.denied, summarize_line(question.title)]
        else:
            message += " Go on without it, and say so."
        self.questions.answer_question(question.id, Answer(allow=False, message=message))
