"""The `<schedule>` and `<schedule_stop>` tags."""

import time
from dataclasses import replace
from functools import partial

from agentui.core.schedules import recurrence
from agentui.core.schedules.service import ScheduleService
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.conversations import ConversationService
from agentui.core.state.questions import OpenQuestions
from agentui.core.tasks.coordinator import TaskCoordinator
from agentui.core.turns.context import TurnContext
from agentui.protocol.codec import decode, encode
from agentui.protocol.errors import Invalid, Refusal
from agentui.protocol.events import Answer, Notice, Question
from agentui.protocol.ids import generate_id
from agentui.protocol.records import Schedule
from agentui.protocol.tags import Tag, escape_tags
from agentui.protocol.text import summarize_line
from agentui.store.store import Store
from agentui.system.timers import Timers

MAX_OWN = 3  # unfinished schedules that one agent may have made or asked for


class ScheduleTagHandlers:
    def __init__(
        self,
        *,
        store: Store,
        agent_states: AgentStates,
        conversations: ConversationService,
        questions: OpenQuestions,
        coordinator: TaskCoordinator,
        schedules: ScheduleService,
        timers: Timers,
    ) -> None:
        self._store, self._agent_states, self._conversations = store, agent_states, conversations
        self._questions, self._coordinator = questions, coordinator
        self._schedules, self._timers = schedules, timers
        proposals = self._store.get_setting("proposals", list[str]) or []
        decoded = (decode(Schedule, proposal) for proposal in proposals)
        self._proposals = {candidate.id: candidate for candidate in decoded}
        self._question_ids: dict[str, str] = {}  # by schedule

    def handle_schedule_tag(self, turn: TurnContext, tag: Tag) -> None:
        task = turn.task
        if task.end_state:
            return
        try:
            schedule = self._draft_schedule(turn, tag)
        except Refusal as refusal:
            self._store.append_event(task.stamp(Notice(text=f"Not scheduled. {refusal}")))
            self._report_error(task.conversation, tag.body, str(refusal))
            # One more turn, to correct the tag or to take back what its reply promised.
            self._coordinator.request_correction_turn(turn)
            return
        if turn.agent.permission == "full" and self._reserve_runs(schedule, task.schedule):
            self._add_schedule(schedule)
        else:
            if task.options.unattended:
                schedule.expires = time.time() + turn.project.question_timeout
            self._proposals[schedule.id] = schedule
            self._save_proposals()
            self._request_approval(schedule)

    def handle_stop_tag(self, turn: TurnContext, tag: Tag) -> None:
        task = turn.task
        agent_schedules = [
            candidate
            for candidate in self._schedules.by_id.values()
            if candidate.continues == task.conversation
            and candidate.state != "done"
            and task.schedule in (None, candidate.id)
        ]
        reason = (
            summarize_line(tag.span.attributes.get("reason") or tag.body) or "no reason was given"
        )
        for schedule in agent_schedules:
            self._schedules.finish_schedule(schedule, f"{task.agent} ended it: {reason}")
            self._store.append_event(
                task.stamp(Notice(text=f"Schedule {schedule.id} has ended: {reason}"))
            )
        if not agent_schedules:
            self._store.append_event(
                task.stamp(Notice(text=f"{task.agent} has no schedule here that it may end."))
            )

    def reopen_questions(self) -> None:
        for schedule in self._proposals.values():
            schedule.when = recurrence.describe_timing(schedule.timing)
            self._request_approval(schedule)

    def _report_error(self, conversation: str, prompt: str, reason: str) -> None:
        text = escape_tags(f'"{summarize_line(prompt, 60)}": {reason}')
        self._conversations.add_schedule_error(conversation, text)

    def _reserve_runs(self, schedule: Schedule, source: str | None) -> bool:
        """A chain of schedules, each made in a run of the last, shares one allowance of runs."""
        parent = self._schedules.by_id.get(source or "")
        remaining = parent.run_budget if parent else 0 if source else recurrence.MAX_LOOP
        if (runs := schedule.timing.max or 0) > remaining:
            return False
        schedule.run_budget = remaining - runs
        if parent and parent.by_agent:
            parent.run_budget = 0
            self._schedules.save_schedule(parent)
        return True

    def _draft_schedule(self, turn: TurnContext, tag: Tag) -> Schedule:
        attributes, task = tag.span.attributes, turn.task
        if tag.status != "whole":
            raise Invalid("The tag was never closed.")
        if attributes.get("agent", task.agent).casefold() != task.agent.casefold():
            raise Invalid("An agent can schedule only itself.")
        if "precondition" in attributes:
            raise Invalid("Only the owner can set a precondition.")
        agent_schedules = [
            candidate
            for candidate in (*self._schedules.by_id.values(), *self._proposals.values())
            if candidate.by_agent and candidate.state != "done"
            if (candidate.project, candidate.agent) == (task.project, task.agent)
        ]
        if len(agent_schedules) >= MAX_OWN:
            raise Invalid(f"{task.agent} has {MAX_OWN} schedules of its own already.")
        when = recurrence.parse_timing(attributes)
        when = replace(when, max=min(when.max or recurrence.MAX_LOOP, recurrence.MAX_LOOP))
        schedule = self._schedules.draft_schedule(turn.project, turn.agent, tag.body.strip(), when)
        schedule.by_agent, schedule.continues = True, task.conversation
        return schedule

    def _request_approval(self, schedule: Schedule) -> None:
        def handle_answer(answer: Answer) -> None:
            del self._proposals[schedule.id], self._question_ids[schedule.id]
            self._save_proposals()
            if answer.allow:
                self._add_schedule(schedule)
            else:
                self._report_error(
                    schedule.continues or "",
                    schedule.prompt,
                    answer.message or "The person refused.",
                )
            self._agent_states.publish_status(schedule)

        question = Question(
            id=generate_id(),
            kind="change",
            title=f"{schedule.agent} asks to run on a schedule",
            changes=[schedule.when, schedule.prompt],
            project=schedule.project,
            agent=schedule.agent,
            conversation=schedule.continues,
        )
        self._question_ids[schedule.id] = question.id
        self._questions.ask_question(question, handle_answer)
        self._agent_states.publish_status(schedule)
        if schedule.expires:
            no = Answer(allow=False, message="Nobody answered in time.")
            deny = partial(self._questions.answer_question, question.id, no)
            self._timers.call_after(question.id, schedule.expires - time.time(), deny)

    def handle_clock_jump(self, seconds: float) -> None:
        """`question_timeout` counts only awake time."""
        for schedule in self._proposals.values():
            if schedule.expires:
                key = self._question_ids.get(schedule.id)
                schedule.expires = self._timers.adjust_deadline(key, schedule.expires, seconds)
                self._save_proposals()

    def _add_schedule(self, schedule: Schedule) -> None:
        try:
            text = f"Scheduled as {self._schedules.add_schedule(schedule).id}: {schedule.when}."
        except Refusal as refusal:
            text = f"Not scheduled. {refusal}"
            self._report_error(schedule.continues or "", schedule.prompt, str(refusal))
        project, agent, chat = schedule.project, schedule.agent, schedule.continues
        self._store.append_event(Notice(text=text, project=project, agent=agent, conversation=chat))

    def _save_proposals(self) -> None:
        self._store.set_setting(
            "proposals", [encode(candidate) for candidate in self._proposals.values()]
        )
