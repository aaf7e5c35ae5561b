"""Keeps each project's `status.md` and run logs current, as views of the log."""

import asyncio
import logging
import textwrap
from collections import defaultdict
from datetime import datetime

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.questions import OpenQuestions
from agentui.core.vcs.worktrees import WorktreeService
from agentui.project.files import run_logs
from agentui.project.model import Project
from agentui.protocol import events
from agentui.protocol.errors import Refusal
from agentui.protocol.events import Event
from agentui.protocol.masking import mask_secrets
from agentui.protocol.text import (
    CONTROL_CHARACTERS,
    summarize_line,
    to_markdown_line,
    truncate_middle,
)
from agentui.store import records
from agentui.store.store import Store
from agentui.store.transcripts import LATEST
from agentui.system.files import resolve_symlinks
from agentui.system.resources import render_template

INTERVAL = 0.5  # seconds in which changes share a write
RECENT_RUNS = 10
MAX_ROWS = 50

_STATUS_EVENT_TYPES = (
    events.TaskChanged
    | events.AgentChanged
    | events.Question
    | events.WorktreeChanged
    | events.ProjectChanged
)

log = logging.getLogger(__name__)


class StatusFileWriter:
    def __init__(
        self,
        store: Store,
        catalog: ProjectCatalog,
        active_tasks: ActiveTasks,
        agent_states: AgentStates,
        questions: OpenQuestions,
        worktrees: WorktreeService,
    ) -> None:
        self._store, self._catalog, self._active_tasks = store, catalog, active_tasks
        self._agent_states, self._questions, self._worktrees = agent_states, questions, worktrees
        self._demo = resolve_symlinks(self._catalog.state_directory / "demo")
        self._unwritten: dict[str, list[Event]] = defaultdict(list)  # by project
        self._shown: set[str] = set()  # projects whose status says that the server is up
        self._warned: set[str] = set()
        self._writing: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._flushing = asyncio.Lock()

    def start(self) -> None:
        # Each status still says that the server has stopped.
        self.handle_events(
            [events.ProjectChanged(project=entry.slug) for entry in self._catalog.list_entries()]
        )

    async def close(self) -> None:
        self._closing.set()
        await self.wait_until_written()
        for slug in list(self._shown):
            await self._write_project_files(slug, [])

    async def wait_until_written(self) -> None:
        while self._writing:
            await asyncio.wait([self._writing])

    def handle_events(self, committed: list[Event]) -> None:
        for event in committed:
            if event.project:
                self._unwritten[event.project].append(event)
        if self._unwritten and not self._writing:
            self._writing = asyncio.create_task(self._flush_periodically())

    async def _flush_periodically(self) -> None:
        try:
            while self._unwritten:
                closing = asyncio.create_task(self._closing.wait())
                await asyncio.wait([closing], timeout=INTERVAL)
                closing.cancel()
                await self.flush()
        finally:
            self._writing = None

    async def flush(self) -> None:
        async with self._flushing:
            batch, self._unwritten = self._unwritten, defaultdict(list)
            for slug, new_events in batch.items():
                await self._write_project_files(slug, new_events)

    async def _write_project_files(self, slug: str, new_events: list[Event]) -> None:
        project = self._catalog.find_last_valid(slug)
        if not project or project.root == self._demo:
            return
        stale = self._closing.is_set() or any(
            isinstance(event, _STATUS_EVENT_TYPES) for event in new_events
        )
        status = await self._render_status(project) if stale else None
        if not (status or any(event.run for event in new_events)):
            return
        try:
            await asyncio.to_thread(
                lambda: run_logs.write_logs_and_status(
                    project.root, _format_run_logs(new_events), status
                )
            )
            self._shown.add(slug)
        except (OSError, Refusal) as error:
            if slug not in self._warned:
                log.warning("The status and run logs of %s are not kept up: %s", slug, error)
            self._warned.add(slug)

    async def _render_status(self, project: Project) -> str | None:
        """None for a project that has never had a run."""
        slug = project.slug
        runs = await records.list_runs(self._store.database, slug, LATEST, RECENT_RUNS)
        if not (runs or (project.root / run_logs.STATUS_FILE).exists()):  # its runs may be pruned
            return None
        tasks = [task for task in self._active_tasks.tasks.values() if task.project == slug]
        return render_template(
            "views/status.md",
            project=project,
            now=datetime.now().astimezone(),
            stopped=self._closing.is_set(),
            questions=[item for item in self._questions.list_questions() if item.project == slug],
            tasks=tasks[:MAX_ROWS],
            more=len(tasks) - MAX_ROWS,
            nodes=[self._agent_states.get_state(slug, agent.id) for agent in project.agents],
            worktrees=[
                item for item in self._worktrees.list_worktrees(slug) if item.state != "merged"
            ][:MAX_ROWS],
            runs=runs,
            text=to_markdown_line,
            time=datetime.fromtimestamp,
        )


def _format_run_logs(new_events: list[Event]) -> dict[str, str]:
    entries: dict[str, list[str]] = defaultdict(list)
    for event in new_events:
        if event.run and (entry := _describe_event(event)):
            head = f"{datetime.fromtimestamp(event.at):%F %T} {event.agent} {entry[0]}"
            # Indented, so that no text can pass for an entry.
            body = textwrap.indent(
                mask_secrets(CONTROL_CHARACTERS.sub("", entry[1])).strip("\n"), "    "
            )
            entries[event.run].append(f"{summarize_line(CONTROL_CHARACTERS.sub('', head), 400)}\n")
            entries[event.run].append(body and f"{body}\n")
    return {run: "".join(texts) for run, texts in entries.items()}


def _describe_event(event: Event) -> tuple[str, str] | None:
    """Returns the heading and body of the log entry for `event`."""
    match event:
        case events.TaskChanged():
            reason = f" ({event.reason})" if event.reason else ""
            return f"task {event.id} {event.state}{reason}", event.error or ""
        case events.Message(role="user"):
            return f"is told by {', '.join(event.senders) or 'the person'}:", event.text
        case events.Message(role="assistant"):
            return "says:", event.text
        case events.ToolCall():
            return f"uses {event.name}: {event.title}", ""
        case events.ToolResult(failed=True):
            return "tool failed:", truncate_middle(mask_secrets(event.output), 2000)
        case events.Question():
            return f"question {event.state}: {event.title}", ""
        case events.Notice():
            return "notice:", event.text
        case events.Retry():
            return f"retries: {event.cause}", ""
        case events.TurnEnded():
            spent = f"{event.seconds:.1f} s, {event.usage.tokens:,} tokens"
            return f"turn {event.outcome} on {event.engine}: {spent}", ""
        case events.WorktreeChanged():
            return f"worktree {event.branch} {event.state}", "\n".join(event.conflicts)
    return None
