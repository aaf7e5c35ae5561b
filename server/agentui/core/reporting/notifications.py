"""Sends external notifications for logged events, through an outbox that survives a restart."""

import asyncio
import hashlib
import logging
import time
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.tasks.quota_reserve import describe_reserve_wait
from agentui.core.tasks.waits import LONG_WAIT
from agentui.project.config.registry import NotificationTrigger
from agentui.protocol.events import Event, Question, ScheduleChanged, TaskChanged
from agentui.protocol.masking import mask_secrets
from agentui.protocol.text import summarize_line
from agentui.store.store import Store
from agentui.system import notification_sender
from agentui.system.notification_sender import Notification, Tone
from agentui.system.timers import Timers

FAILURE_DELAY_SECONDS = (
    15 * 60.0
)  # seconds that a scheduled run's failure waits, in case its schedule pauses
RETRY_DELAYS = (30.0, 300.0, 1800.0)  # seconds after each failed try
MAX_SEPARATE = 5  # a larger batch is combined into one notification
MAX_OUTBOX = 200
ASKING: Tone = "warning"

OUTCOME_BY_STATE: dict[str, tuple[NotificationTrigger, str, Tone]] = {
    "ok": ("done", "finished", "success"),
    "error": ("failed", "failed", "failure"),
    "interrupted": ("failed", "was interrupted", "failure"),
}

log = logging.getLogger(__name__)


@dataclass(eq=False)
class PendingNotification:
    title: str
    body: str
    tone: Tone
    about: str | None = None  # the question or schedule whose next event may make it needless
    due: float = 0.0
    tries: int = 0
    reached: list[str] = field(default_factory=list)  # digests of URLs, which are secrets
    created: float = 0.0

    def __post_init__(self) -> None:
        self.title, self.body = mask_secrets(self.title), mask_secrets(self.body)


def prune_outbox(outbox: list[PendingNotification], before: float) -> list[PendingNotification]:
    """Return the notifications that cannot quote a run that ended before the time `before`."""
    return [
        notification
        for notification in outbox
        if notification.created >= before or notification.tone == ASKING
    ]


class Notifier:
    def __init__(self, store: Store, catalog: ProjectCatalog, timers: Timers) -> None:
        self._store, self._catalog, self._timers = store, catalog, timers
        unsent = store.get_setting("outbox", list[PendingNotification]) or []
        self.outbox = [
            notification for notification in unsent if notification.tone != ASKING
        ]  # a restart withdrew those
        self._idle: set[str] = set()  # schedules with no run to come
        self._waiting: set[tuple[str | None, float]] = set()  # runs told of, and until when
        self._checked: tuple[str, ...] = ()  # the URLs that `_problems` is about
        self._problems: dict[int, str] = {}
        self._outbox_changed = asyncio.Event()

    def start(self) -> None:
        self._sending = asyncio.create_task(self._run_send_loop())

    def wake(self) -> None:
        """Call this after a change to the registry's `notify` URLs."""
        self._outbox_changed.set()

    async def close(self) -> None:
        """Unsent notifications are sent after the next start."""
        self._sending.cancel()
        await asyncio.wait([self._sending])

    # Events that trigger a notification

    def handle_events(self, events: list[Event]) -> None:
        before = list(self.outbox)
        for event in events if self._catalog.registry.notify else ():
            match event:
                case TaskChanged(parent=None) if event.state in OUTCOME_BY_STATE:
                    self._handle_run_ended(event)
                case TaskChanged(reason="reserve", until=float(until)):
                    self._handle_reserve_wait(event, until)
                case Question(state="open"):
                    body = "\n".join([event.title, *(choice.question for choice in event.choices)])
                    title = f"{self._format_source(event)} needs you"
                    self._enqueue(
                        "question",
                        PendingNotification(title, mask_secrets(body)[:1000], ASKING, event.id),
                    )
                case Question():
                    self._remove_pending(event.id)
                case ScheduleChanged():
                    self._handle_schedule_changed(event)
        if self.outbox != before:
            self._save_outbox()

    def _handle_run_ended(self, task: TaskChanged) -> None:
        trigger, verb, tone = OUTCOME_BY_STATE[task.state]
        lines = [task.title, summarize_line(task.error or task.summary, 500)]
        lines += [f"Denied: {summarize_line(what)}" for what in task.denied[:3]]
        notification = PendingNotification(
            f"{self._format_source(task)} {verb}", "\n\n".join(filter(None, lines)), tone
        )
        if task.schedule and trigger == "failed" and task.schedule not in self._idle:
            self._remove_pending(task.schedule)
            notification.about, notification.due = (
                task.schedule,
                time.time() + FAILURE_DELAY_SECONDS,
            )
        elif task.schedule:
            self._release_delayed(task.schedule)
        self._enqueue(trigger, notification)

    def _handle_reserve_wait(self, task: TaskChanged, until: float) -> None:
        """Once for a run, however many of its tasks wait."""
        if until - time.time() > LONG_WAIT and (task.run, until) not in self._waiting:
            self._waiting.add((task.run, until))
            reason = describe_reserve_wait(datetime.fromtimestamp(until).astimezone())
            self._enqueue(
                "schedule",
                PendingNotification(
                    f"{self._format_source(task)} waits", f"{task.title}\n\n{reason}", "info"
                ),
            )

    def _handle_schedule_changed(self, schedule: ScheduleChanged) -> None:
        if schedule.state == "active":
            self._idle.discard(schedule.id)
            if schedule.notice:
                body = f"{schedule.title}\n\n{schedule.notice}"
                self._enqueue(
                    "schedule",
                    PendingNotification(
                        f"{self._format_source(schedule)}'s schedule waits", body, "info"
                    ),
                )
            return
        self._idle.add(schedule.id)
        if schedule.notice and "schedule" in self._catalog.registry.notify_on:
            failure = self._remove_pending(schedule.id)
            verb = "paused" if schedule.state == "paused" else "stopped"
            body = f"{failure.body if failure else schedule.title}\n\n{schedule.notice}"
            self._enqueue(
                "schedule",
                PendingNotification(
                    f"{self._format_source(schedule)}'s schedule {verb}", body, "failure"
                ),
            )
        else:
            self._release_delayed(schedule.id)

    def _format_source(self, event: Event) -> str:
        project = self._catalog.find_last_valid(event.project or "")
        return f"{project.name if project else event.project}: {event.agent or 'The project'}"

    def _enqueue(self, trigger: NotificationTrigger, notification: PendingNotification) -> None:
        if trigger in self._catalog.registry.notify_on:
            notification.created = time.time()
            self.outbox = [*self.outbox, notification][-MAX_OUTBOX:]

    def _remove_pending(self, about: str) -> PendingNotification | None:
        notification = next(
            (notification for notification in self.outbox if notification.about == about), None
        )
        if notification:
            self.outbox.remove(notification)
        return notification

    def _release_delayed(self, about: str) -> None:
        if delayed := self._remove_pending(about):
            self.outbox.append(replace(delayed, about=None, due=0.0, tries=0))

    async def prune_outbox(self, before: float) -> None:
        self.outbox = prune_outbox(self.outbox, before)
        self._save_outbox()

    def _save_outbox(self) -> None:
        self._store.set_setting("outbox", list(map(asdict, self.outbox)))
        self._outbox_changed.set()

    def handle_clock_jump(self, seconds: float) -> None:
        if seconds < 0 and self.outbox:
            for notification in self.outbox:
                notification.due += seconds
            self._save_outbox()

    # Sending

    async def _run_send_loop(self) -> None:
        while True:
            self._outbox_changed.clear()
            urls, now = self._catalog.registry.notify, time.time()
            if not urls and self._catalog.registry_error:  # they are only unknown
                await self._outbox_changed.wait()
                continue
            due = [notification for notification in self.outbox if notification.due <= now]
            if due or urls != self._checked:
                await self._send_batch(urls, due)
                continue
            if self.outbox:
                self._timers.call_at(
                    "outbox",
                    min(notification.due for notification in self.outbox),
                    self._outbox_changed.set,
                )
            else:
                self._timers.cancel("outbox")
            await self._outbox_changed.wait()

    async def _send_batch(
        self, urls: tuple[str, ...], notifications: list[PendingNotification]
    ) -> None:
        digests = [hashlib.sha256(url.encode()).hexdigest() for url in urls]
        batches = [
            [notification for notification in notifications if digest not in notification.reached]
            for digest in digests
        ]
        deliveries = list(zip(urls, map(_build_notifications, batches), strict=True))
        results = await notification_sender.send_notifications(deliveries) if deliveries else []
        if urls != self._checked:
            self._checked, self._problems = urls, {}
        for index, (digest, batch, result) in enumerate(
            zip(digests, batches, results, strict=True)
        ):
            for notification in batch[: result.sent] if result.problem and result.usable else batch:
                notification.reached.append(digest)
            if result.problem:
                problem = f"{notification_sender.format_url_label(index)} {result.problem}."
                if self._problems.get(index) != problem:
                    log.warning(problem)
                self._problems[index] = problem
            elif batch:
                self._problems.pop(index, None)
        self._catalog.set_warnings(tuple(self._problems.values()))
        for notification in notifications:
            if notification.tries < len(RETRY_DELAYS) and not {*digests} <= {*notification.reached}:
                notification.due, notification.tries = (
                    time.time() + RETRY_DELAYS[notification.tries],
                    notification.tries + 1,
                )
            elif notification in self.outbox:
                self.outbox.remove(notification)
        if notifications:
            self._save_outbox()


def _build_notifications(notifications: list[PendingNotification]) -> list[Notification]:
    if len(notifications) <= MAX_SEPARATE:
        return [
            Notification(notification.title, notification.body, notification.tone)
            for notification in notifications
        ]
    # A service may truncate a long body, so what needs the user's action comes first.
    urgent = sorted(notifications, key=lambda notification: notification.tone == "success")
    lines = [
        f"{notification.title}: {summarize_line(notification.body, 100)}" for notification in urgent
    ]
    return [
        Notification(f"AgentUI: {len(notifications)} updates", "\n".join(lines), urgent[0].tone)
    ]
