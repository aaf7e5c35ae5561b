"""Prometheus metrics. Each scrape reads the new events, so there is no cost without scrapes."""

import asyncio
from dataclasses import asdict

import prometheus_client as prometheus

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.questions import OpenQuestions
from agentui.core.state.usage_limits import UsageLimits
from agentui.monitoring import attributes
from agentui.protocol.events import Event, Question, Retry, TaskChanged, TurnEnded
from agentui.protocol.states import UNFINISHED
from agentui.store import events
from agentui.store.store import Store

COUNTED_TYPES = ("task", "turn", "question", "retry")
DURATION_BUCKETS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14400)


class Metrics:
    def __init__(
        self,
        store: Store,
        catalog: ProjectCatalog,
        active_tasks: ActiveTasks,
        questions: OpenQuestions,
        usage_limits: UsageLimits,
    ) -> None:
        self._store = store
        self._catalog = catalog
        self._active_tasks = active_tasks
        self._questions = questions
        self._usage_limits = usage_limits
        self._last_seq = store.opened_at
        self._lock = asyncio.Lock()
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]

        def create_counter(name: str, description: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, description, labels, "agentui", registry=registry)

        def create_gauge(name: str, description: str, *labels: str) -> prometheus.Gauge:
            return prometheus.Gauge(name, description, labels, "agentui", registry=registry)

        def create_histogram(name: str, description: str, *labels: str) -> prometheus.Histogram:
            return prometheus.Histogram(
                name, description, labels, "agentui", registry=registry, buckets=DURATION_BUCKETS
            )

        agent_labels = ("project", "agent")
        self._ended_tasks = create_counter(
            "tasks_ended", "Tasks that ended", *agent_labels, "state", "reason"
        )
        self._turns = create_counter(
            "turns", "Turns that ended", *agent_labels, "engine", "outcome"
        )
        self._tokens = create_counter("tokens", "Tokens spent", *agent_labels, "engine", "kind")
        self._cost = create_counter(
            "cost_dollars", "Cost, where the engine reports it", *agent_labels, "engine"
        )
        self._retries = create_counter(
            "retries", "Requests that an engine sent again", *agent_labels
        )
        self._closed_questions = create_counter(
            "questions_closed", "Questions closed", "project", "kind", "state"
        )
        self._turn_time = create_histogram(
            "turn_seconds", "How long turns took", "project", "engine"
        )
        self._run_time = create_histogram(
            "run_seconds", "From a run's creation to its end", "project"
        )
        self._tasks = create_gauge("tasks", "Unfinished tasks", "project", "state")
        self._open_questions = create_gauge(
            "questions_open", "Questions that wait for the user", "project"
        )
        self._invalid_projects = create_gauge(
            "project_broken", "1 if its files are not valid", "project"
        )
        self._plan_usage = create_gauge(
            "plan_used_ratio", "Share of a usage window", "engine", "minutes"
        )

    async def scrape(self) -> bytes:
        store = self._store
        async with self._lock:
            async for event in events.iter_events(
                store.database, self._last_seq, store.feed.head, COUNTED_TYPES
            ):
                self._count_event(event)
                self._last_seq = event.seq
            self._update_gauges()
            return prometheus.generate_latest(self._registry)

    def _count_event(self, event: Event) -> None:
        project, agent = event.project or "", attributes.get_agent_label(event)
        match event:
            case TaskChanged() if event.state not in UNFINISHED:
                self._ended_tasks.labels(project, agent, event.state, event.reason or "").inc()
                if event.parent is None:
                    self._run_time.labels(project).observe(event.at - event.created)
            case TurnEnded():
                self._turns.labels(project, agent, event.engine, event.outcome).inc()
                self._turn_time.labels(project, event.engine).observe(event.seconds)
                usage = {kind: max(amount or 0, 0) for kind, amount in asdict(event.usage).items()}
                self._cost.labels(project, agent, event.engine).inc(usage.pop("cost"))
                for kind, tokens in usage.items():
                    self._tokens.labels(project, agent, event.engine, kind).inc(tokens)
            case Question() if event.state != "open":
                self._closed_questions.labels(project, event.kind, event.state).inc()
            case Retry():
                self._retries.labels(project, agent).inc()

    def _update_gauges(self) -> None:
        for gauge in (self._tasks, self._open_questions, self._invalid_projects, self._plan_usage):
            gauge.clear()
        for entry in self._catalog.list_entries():
            self._invalid_projects.labels(entry.slug).set(bool(entry.error))
            self._open_questions.labels(entry.slug).set(0)
            for state in sorted(UNFINISHED):
                self._tasks.labels(entry.slug, state).set(0)
        for task in self._active_tasks.tasks.values():
            self._tasks.labels(task.project, task.state).inc()
        for question in self._questions.list_questions():
            self._open_questions.labels(question.project or "").inc()
        for limits in self._usage_limits.list_limits():
            for window in limits.windows:
                self._plan_usage.labels(limits.engine, window.minutes).set(window.used / 100)
