"""The timers and questions of a task: a usage limit's reset, a form, and its `timeout`."""

import time
from datetime import datetime
from functools import partial

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.questions import OnAnswer, OpenQuestions
from agentui.core.tasks import transitions
from agentui.protocol.events import Answer, Question
from agentui.protocol.ids import generate_id
from agentui.protocol.records import EndState, Task
from agentui.store.store import Store
from agentui.system.callbacks import Signal
from agentui.system.resources import render_template
from agentui.system.timers import Timers

LONG_WAIT = 6 * 3600  # seconds; a longer wait for a usage limit needs the user's approval


class TaskWaits:
    def __init__(
        self,
        store: Store,
        active_tasks: ActiveTasks,
        agent_states: AgentStates,
        questions: OpenQuestions,
        timers: Timers,
    ) -> None:
        self._store, self._active_tasks, self._agent_states = store, active_tasks, agent_states
        self._questions, self._timers = questions, timers
        self._question_ids: dict[str, str] = {}  # by task id
        self.wait_elapsed = Signal[Task]()
        self.wait_failed = Signal[Task, EndState]()  # a timeout, or a wait that the user denied
        self.form_answered = Signal[Task, str]()

    def wait_for_usage_limit(self, task: Task, until: float) -> None:
        is_long = until - time.time() > LONG_WAIT
        transitions.wait_for_usage_limit(task, until, needs_approval=is_long)
        self.arm_waits(task)

    def wait_for_reserve(self, task: Task, until: float) -> None:
        transitions.wait_for_reserve(task, until)
        self.arm_waits(task)

    def start_timeout(self, task: Task) -> None:
        if task.timeout and not task.attempt.deadline:
            task.attempt.deadline = time.time() + task.timeout
            self.arm_waits(task)

    def arm_waits(self, task: Task) -> None:
        """Set the timers and open the questions that the task's fields call for."""
        if task.attempt.deadline and not self._timers.is_set(("timeout", task.id)):
            remaining = task.attempt.deadline - time.time()
            callback = partial(self._handle_timeout, task)
            self._timers.call_after(("timeout", task.id), remaining, callback)
        if task.id in self._question_ids or self._timers.is_set(("reset", task.id)):
            return
        if task.until and task.wait_needs_approval:
            self._ask_to_wait(task, task.until)
        elif task.until:
            callback = partial(self.wait_elapsed.emit, task)
            self._timers.call_at(("reset", task.id), task.until, callback)
        elif task.pending_form:
            self._ask_form(task)

    def clear_wait(self, task: Task) -> None:
        transitions.clear_wait(task)
        self._timers.cancel(("reset", task.id))
        self._questions.withdraw_question(self._question_ids.pop(task.id, ""))

    def cancel_timeout(self, task: Task) -> None:
        self._timers.cancel(("timeout", task.id))

    def handle_clock_jump(self, seconds: float) -> None:
        """A timeout counts only awake time, and setting the clock back prolongs no wait."""
        for task in list(self._active_tasks.tasks.values()):
            if deadline := task.attempt.deadline:
                key = ("timeout", task.id)
                task.attempt.deadline = self._timers.adjust_deadline(key, deadline, seconds)
                self._store.save_record(task)
            if task.until and seconds < 0:
                transitions.shift_wait(task, seconds)
                self._timers.cancel(("reset", task.id))
                self._active_tasks.publish_task(task)
                self.arm_waits(task)

    def _handle_timeout(self, task: Task) -> None:
        error = f"It was stopped at its timeout of {task.timeout:g} s."
        self.wait_failed.emit(task, EndState("error", "timeout", error))

    def _ask_question(self, task: Task, question: Question, on_answer: OnAnswer) -> None:
        self._question_ids[task.id] = question.id
        self._questions.ask_question(task.stamp(question), on_answer)

    def _ask_to_wait(self, task: Task, until: float) -> None:
        reset_time = datetime.fromtimestamp(until).astimezone()
        error = f"{task.agent} is at a usage limit until {reset_time:%a %d %b, %H:%M %Z}."

        def handle_answer(answer: Answer) -> None:
            if not answer.allow:
                self.wait_failed.emit(task, EndState("error", "usage_limit", error))
                return
            del self._question_ids[task.id]
            transitions.approve_wait(task)
            self._active_tasks.publish_task(task)
            self._agent_states.publish_stale_statuses()
            self.arm_waits(task)

        question = Question(id=generate_id(), kind="wait", title=f"{error} Wait, and go on then?")
        self._ask_question(task, question, handle_answer)

    def _ask_form(self, task: Task) -> None:
        def handle_answer(answer: Answer) -> None:
            text = render_template("prompts/answers.md", form=task.pending_form, answer=answer)
            self.form_answered.emit(task, text.strip())

        title = f"{task.agent} has questions before it starts"
        question = Question(
            id=generate_id(), kind="question", title=title, choices=task.pending_form
        )
        self._ask_question(task, question, handle_answer)
