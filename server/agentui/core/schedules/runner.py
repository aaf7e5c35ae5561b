"""Starts a run when a schedule is due, and updates the schedule when the run ends."""

import asyncio
import os
import time
from dataclasses import replace

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.schedules import recurrence
from agentui.core.schedules.service import ScheduleService, require_unfinished
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.conversations import ConversationService
from agentui.core.tasks.coordinator import TaskCoordinator, TaskRequest
from agentui.core.tasks.quota_reserve import QuotaReserve, describe_reserve_wait
from agentui.core.tasks.waits import LONG_WAIT
from agentui.engines.process.executable import API_KEYS
from agentui.project.model import Agent, Project
from agentui.protocol.errors import Conflict, Refusal
from agentui.protocol.events import Notice
from agentui.protocol.ids import generate_id
from agentui.protocol.masking import mask_secrets
from agentui.protocol.records import RunOptions, Schedule, ScheduleRun, Task
from agentui.protocol.text import summarize_line
from agentui.store import schedules as stored
from agentui.store.store import Store
from agentui.system.background_jobs import BackgroundJobs
from agentui.system.commands import CommandResult, LocalCommandRunner
from agentui.system.resources import render_template

MAX_FAILURES = 3
# A precondition that exits with one of these has answered no. From 126, it could not run.
SKIP_EXIT_CODES = range(1, 126)


class ScheduleRunner:
    def __init__(
        self,
        *,
        store: Store,
        catalog: ProjectCatalog,
        active_tasks: ActiveTasks,
        conversations: ConversationService,
        coordinator: TaskCoordinator,
        reserve: QuotaReserve,
        schedules: ScheduleService,
        jobs: BackgroundJobs,
    ) -> None:
        self._store, self._catalog, self._active_tasks = store, catalog, active_tasks
        self._conversations, self._coordinator = conversations, coordinator
        self._reserve, self._schedules, self._jobs = reserve, schedules, jobs
        self._checks: dict[str, asyncio.Task[CommandResult]] = {}
        self._held: dict[str, Schedule] = {}  # by the reserve

    def run_now(self, schedule: Schedule) -> str:
        """Return the task's id. The user asked for it, so no precondition or reserve applies."""
        self._schedules.require_enabled()
        require_unfinished(schedule)
        if self.is_running(schedule):
            raise Conflict("Its last run has not ended, and runs of one schedule never overlap.")
        return self.start_run(schedule, ignore_reserve=True).id

    def is_running(self, schedule: Schedule) -> bool:
        tasks = self._active_tasks.list_agent_tasks(schedule.project, schedule.agent)
        return any(task.schedule == schedule.id for task in tasks)

    def handle_due(self, schedule: Schedule) -> None:
        """`schedule.next` stays in the past until it runs, so missed runs coalesce into one."""
        if self.is_running(schedule):
            return  # that run's end sets the timer again
        try:
            project, agent = self._resolve_target(schedule)
            if until := self._reserve.get_reserve_end(agent, []):
                note = describe_reserve_wait(recurrence.to_local_time(schedule.timing, until))
                if schedule.note != note:
                    schedule.note = note
                    self._schedules.save_schedule(
                        schedule, note if until - time.time() > LONG_WAIT else None
                    )
                self._schedules.set_timer(schedule, until)
                self._held[schedule.id] = schedule
            elif schedule.precondition:
                self._jobs.spawn_job(self._run_precondition(schedule, project, agent, schedule.seq))
            else:
                self.start_run(schedule)
        except Refusal as refusal:
            self._skip_run(schedule, "error", str(refusal))

    def start_run(self, schedule: Schedule, *, ignore_reserve: bool = False) -> Task:
        """The task and the schedule's new time are one commit, so a crash cannot repeat a run."""
        project, agent = self._resolve_target(schedule)
        prompt = render_template("prompts/scheduled.md", schedule=schedule).rstrip()
        conversation_id = (
            schedule.continues or self._conversations.create_conversation(project.slug, agent.id).id
        )
        schedule.runs += 1
        self._advance_schedule(schedule)
        if schedule.runs == schedule.timing.max:
            schedule.next = None
        self._schedules.save_schedule(schedule)
        request = TaskRequest(
            project,
            agent,
            prompt,
            options=RunOptions(unattended=True),
            conversation_id=conversation_id,
            schedule=schedule,
        )
        task = self._coordinator.submit_task(request)
        if ignore_reserve:
            self._coordinator.ignore_reserve(task)
        default_id = self._conversations.get_default_id(project.slug, agent.id)
        if default_id != conversation_id:
            notice = task.stamp(Notice(kind="scheduled", text=f"Scheduled run: {schedule.title}"))
            self._store.append_event(replace(notice, conversation=default_id))
        self._record_run(task)
        return task

    def handle_clock_jump(self, seconds: float) -> None:
        if seconds < 0:
            self.retry_held()

    def retry_held(self) -> None:
        for schedule in list(self._held.values()):
            self._schedules.set_timer(schedule)

    def cancel_pending(self, schedule: Schedule) -> None:
        """Cancels whatever the schedule has been waiting for since it was last due."""
        self._held.pop(schedule.id, None)
        if check := self._checks.pop(schedule.id, None):
            check.cancel()

    def _resolve_target(self, schedule: Schedule) -> tuple[Project, Agent]:
        project = self._catalog.get_project(schedule.project)
        if str(project.root) != schedule.root:
            raise Conflict(f"It was made for {schedule.root}, which {project.slug} no longer is.")
        return project, project.get_agent(schedule.agent)

    async def _run_precondition(
        self, schedule: Schedule, project: Project, agent: Agent, seq: int
    ) -> None:
        if schedule.seq != seq or not self._schedules.enabled:
            return
        environ = {key: value for key, value in os.environ.items() if key not in API_KEYS}
        command = LocalCommandRunner(environ).run_command(
            schedule.precondition or "", agent.cwd, project.stall_timeout
        )
        check = self._checks[schedule.id] = asyncio.create_task(command)
        result = await check
        if self._checks.get(schedule.id) is not check:
            return
        del self._checks[schedule.id]
        if not result.succeeded:
            state = "skipped" if result.exit_code in SKIP_EXIT_CODES else "error"
            text = f"Precondition: {result.describe_failure()} {mask_secrets(result.output)[-150:]}"
            self._skip_run(schedule, state, summarize_line(text))
        elif not self.is_running(schedule):
            try:
                self.start_run(schedule)
            except Refusal as refusal:
                self._skip_run(schedule, "error", str(refusal))

    def _advance_schedule(self, schedule: Schedule) -> None:
        now, schedule.note = time.time(), schedule.note if schedule.state == "paused" else None
        if schedule.next and schedule.next <= now + 0.001 and not schedule.timing.delay:
            schedule.next = recurrence.get_next_run_time(
                schedule.timing, now + 0.001, schedule.next
            )

    def _skip_run(self, schedule: Schedule, state: str, reason: str) -> None:
        """Records that `schedule` was due and no run started."""
        run_record = ScheduleRun(id=generate_id(), at=time.time(), state=state, text=reason)
        stored.save_run(self._store, schedule.id, run_record)
        self._advance_schedule(schedule)
        schedule.failures += state == "error"
        if schedule.timing.delay and state == "skipped":
            self._schedules.finish_schedule(schedule, f"Skipped. {reason}")
        elif schedule.timing.delay or schedule.failures >= MAX_FAILURES:
            self._schedules.pause_schedule(schedule, f"Paused, since it could not start. {reason}")
        else:
            self._schedules.save_schedule(schedule)

    def _record_run(self, task: Task) -> None:
        run_record = ScheduleRun(
            id=task.id,
            at=task.created,
            state=task.state,
            text=task.error or task.summary,
            task=task.id,
            conversation=task.conversation,
        )
        stored.save_run(self._store, task.schedule or "", run_record)

    def handle_run_ended(self, task: Task) -> None:
        if not (schedule := self._schedules.by_id.get(task.schedule or "")):
            return
        self._record_run(task)
        failed = task.state == "error"
        if failed or task.state == "ok":
            schedule.failures = schedule.failures + 1 if failed else 0
        elif task.state == "cancelled":
            self._advance_schedule(schedule)  # or Stop would be answered with an overdue run
        if schedule.state == "done":
            if task.state == "ok" and schedule.last_run_failed:  # and has been resumed since
                schedule.note, schedule.last_run_failed = None, False
            self._schedules.save_schedule(schedule)
        elif schedule.next is None and schedule.timing.goal:
            note = f"Gave up: the goal was not met in {schedule.runs} runs."
            self._store.append_event(task.stamp(Notice(text=note)))
            self._schedules.finish_schedule(schedule, note, gave_up=True)
        elif schedule.next is None:
            schedule.last_run_failed = task.state != "ok"
            reason = f"Its last run did not finish. {task.error or 'It was stopped.'}"
            self._schedules.finish_schedule(
                schedule, None if task.state == "ok" else reason, gave_up=bool(task.error)
            )
        elif failed and schedule.failures >= MAX_FAILURES and schedule.state == "active":
            self._schedules.pause_schedule(
                schedule, f"Paused after {MAX_FAILURES} failures in a row. {task.error}"
            )
        else:
            self._schedules.save_schedule(schedule)
