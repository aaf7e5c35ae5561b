"""One typed method for each operation of the HTTP API that the CLI, the Python API or MCP uses.

with Client() as client:
    project = client.resolve_project(directory)
    task = client.send_message(project.slug, "BOSS", "Hi")
    with client.stream_events(after=task.seq) as events: ...
"""

import json
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx2

from agentui.client.decoding import decode_event, decode_response
from agentui.client.launcher import find_or_start_server, wait_for_server_exit
from agentui.client.transport import Transport
from agentui.protocol.errors import Conflict, Invalid, Refusal
from agentui.protocol.events import Answer, Event, Limits, Question, TaskChanged, WorktreeChanged
from agentui.protocol.responses import (
    Caller,
    Grouping,
    MessageSummary,
    OpenProjectResponse,
    ProjectSummary,
    ProjectView,
    PruneResult,
    SchedulerState,
    ScheduleView,
    SlashCommand,
    SlashCommandResult,
    TaskTree,
    TimelineRow,
    UsageTotal,
)
from agentui.system.project_root import find_root, has_project
from agentui.system.state_directory import ServerAddress, StateDirectory
lazy from agentui.protocol.engine_info import EngineInfo
lazy from agentui.protocol.records import ScheduleRun

MAX_ID_LENGTH = 200

ConfirmTrust = Callable[[Path, list[str]], bool]


class Untrusted(Refusal):
    """A project requests more than the default permissions, and the user has not approved that."""


class Client:
    """Starts a server in the background whenever a request finds none running.

    With `address`, it uses only that server. `timeout` is in seconds. It is thread-safe.
    """

    def __init__(self, address: ServerAddress | None = None, timeout: float | None = None) -> None:
        self._transport = Transport(address, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    # Server

    @property
    def address(self) -> ServerAddress:
        return self._transport.address

    def retire_server(self) -> bool:
        """Ask a background server to exit. Return `False` if it is busy and keeps running."""
        try:
            self._transport.request("POST", _build_path("server", "retire"))
        except Conflict:
            return False
        except Refusal:
            pass  # it is already shutting down
        return True

    def ensure_current_environment(self) -> bool:
        """Make agents inherit this process's PATH and variables. Call it before starting work.

        A background server has the environment of the command that started it, so an idle one
        with a different environment is replaced. Return `False` if it is busy and stays.
        """
        home, address = StateDirectory.locate(), self.address
        if (
            self._transport.has_fixed_address
            or not address.background
            or address.environment == home.compute_environment_digest()
        ):
            return True
        with Client(address) as client:
            if not client.retire_server():
                return False
        wait_for_server_exit(home, address)
        self._transport.address = find_or_start_server(home)
        return True

    def get_engine(self, name: str) -> EngineInfo:
        return self._get(EngineInfo, _build_path("engines", name))

    def list_limits(self) -> list[Limits]:
        return self._get(list[Limits], _build_path("limits"))

    def list_usage_totals(self, slug: str | None, by: Grouping, days: int) -> list[UsageTotal]:
        return self._get(list[UsageTotal], _build_path("usage"), project=slug, by=by, days=days)

    def prune_history(self, keep_days: int, *, dry_run: bool) -> PruneResult:
        return self._post(PruneResult, _build_path("prune"), keep_days=keep_days, dry_run=dry_run)

    def download(self, path: str) -> bytes:
        """Fetch a `path` that the server returned, as in `SlashCommandResult.download`."""
        return self._transport.request("GET", path)

    # Events

    @contextmanager
    def stream_events(self, after: int | None = None) -> Iterator[Iterator[Event]]:
        """Yield every event after the seq `after`, or from now, until the server stops."""
        params = {} if after is None else {"after": after}
        with self._transport.stream("GET", _build_path("events"), params=params) as response:
            frames = httpx2.EventSource(response, max_event_size=None)
            yield filter(None, map(_decode_frame, frames))

    async def stream_run_events(self, run_id: str, after: int) -> AsyncGenerator[Event]:
        """Yield a run's events after the seq `after`, until it ends or the connection is lost."""
        path = _build_path("events")
        with suppress(httpx2.TransportError):
            async with self._transport.stream_async(path, run=run_id, after=after) as response:
                async for frame in httpx2.EventSource(response, max_event_size=None):
                    if event := _decode_frame(frame):
                        yield event

    # Projects

    def list_projects(self) -> list[ProjectSummary]:
        return self._get(list[ProjectSummary], _build_path("projects"))

    def get_project(self, slug: str) -> ProjectView:
        return self._get(ProjectView, _build_path("projects", slug))

    def open_project(
        self, root: Path, team: str, approve: list[str] | None = None
    ) -> OpenProjectResponse:
        path = _build_path("projects", "open")
        return self._post(OpenProjectResponse, path, root=str(root), team=team, approve=approve)

    def resolve_project(
        self,
        directory: Path | None = None,
        *,
        team: str = "software",
        confirm: ConfirmTrust | None = None,
    ) -> ProjectSummary:
        """Return the project at `find_root(directory)`, whether or not it is registered.

        `team` is the built-in team for a directory without a project. If a new project requests
        more than the defaults, `confirm` is called with its root and the requested changes.
        """
        root = find_root(directory)
        identity = (str(root), None if has_project(root) else team)
        for project in self.list_projects():
            if (project.root, project.team) == identity and not project.error:
                return project
        response = self.open_project(root, team)
        if not response.project and confirm and confirm(root, response.changes):
            response = self.open_project(root, team, approve=response.changes)
        if not response.project:
            request = "\n  ".join([f"{root} asks for more than the defaults:", *response.changes])
            raise Untrusted(f"{request}\nNothing ran. To approve that, run `agentui trust` there.")
        return response.project

    def search_files(self, slug: str, query: str) -> list[str]:
        return self._get(list[str], _build_path("projects", slug, "files"), q=query)

    # Chat

    def send_message(
        self,
        slug: str,
        agent_id: str,
        message: str,
        options: Mapping[str, object] | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> TaskTree:
        """Start a run, and return its root task. The server validates `options`."""
        path = _build_agent_path(slug, agent_id, "chat")
        return self._post(TaskTree, path, idempotency_key, message=message, options=options or {})

    def list_messages(self, slug: str, agent_id: str) -> list[MessageSummary]:
        return self._get(list[MessageSummary], _build_agent_path(slug, agent_id, "messages"))

    def prewarm_agent(self, slug: str, agent_id: str) -> None:
        self._transport.request("POST", _build_agent_path(slug, agent_id, "warm"))

    def list_slash_commands(self, slug: str) -> list[SlashCommand]:
        return self._get(list[SlashCommand], _build_path("commands"), project=slug)

    def run_slash_command(
        self, slug: str, agent_id: str, text: str, *, idempotency_key: str | None = None
    ) -> SlashCommandResult:
        path = _build_agent_path(slug, agent_id, "command")
        return self._post(SlashCommandResult, path, idempotency_key, text=text)

    # Tasks and questions

    def list_runs(self, slug: str, limit: int) -> list[TaskChanged]:
        return self._get(list[TaskChanged], _build_path("projects", slug, "runs"), limit=limit)

    def get_timeline(self, run_id: str) -> list[TimelineRow]:
        return self._get(list[TimelineRow], _build_path("runs", run_id, "timeline"))

    def get_task(self, task_id: str) -> TaskTree:
        return self._get(TaskTree, _build_path("tasks", task_id))

    def stop_task(self, task_id: str) -> TaskTree:
        return self._post(TaskTree, _build_path("tasks", task_id, "stop"))

    def resume_task(self, task_id: str) -> TaskTree:
        return self._post(TaskTree, _build_path("tasks", task_id, "resume"))

    def steer_task(self, task_id: str, message: str) -> TaskTree:
        return self._post(TaskTree, _build_path("tasks", task_id, "steer"), message=message)

    def list_questions(self) -> list[Question]:
        return self._get(list[Question], _build_path("questions"))

    def list_run_questions(self, run_id: str) -> list[Question]:
        return [question for question in self.list_questions() if question.run == run_id]

    def answer_question(self, question_id: str, answer: Answer) -> Question:
        return self._post(Question, _build_path("questions", question_id), **asdict(answer))

    # Operations for a program that an agent started

    def get_caller(self) -> Caller:
        return self._get(Caller, _build_path("caller"))

    def dispatch_as_caller(self, agent_id: str, message: str) -> TaskTree:
        return self._post(
            TaskTree, _build_path("caller", "dispatch"), agent=agent_id, message=message
        )

    def stop_task_as_caller(self, task_id: str) -> TaskTree:
        return self._post(TaskTree, _build_path("caller", "tasks", task_id, "stop"))

    # Worktrees

    def list_worktrees(self, slug: str) -> list[WorktreeChanged]:
        return self._get(list[WorktreeChanged], _build_path("projects", slug, "worktrees"))

    def get_worktree_diff(self, worktree_id: str) -> str:
        return self.download(_build_path("worktrees", worktree_id, "diff")).decode()

    def merge_worktree(self, worktree_id: str) -> None:
        self._transport.request("POST", _build_path("worktrees", worktree_id, "merge"))

    def discard_worktree(self, worktree_id: str) -> None:
        self._transport.request("DELETE", _build_path("worktrees", worktree_id))

    # Schedules

    def get_scheduler(self) -> SchedulerState:
        return self._get(SchedulerState, _build_path("scheduler"))

    def set_scheduler_enabled(self, *, enabled: bool) -> None:
        self._transport.request("PUT", _build_path("scheduler"), json={"enabled": enabled})

    def list_schedules(self) -> list[ScheduleView]:
        return self._get(list[ScheduleView], _build_path("schedules"))

    def add_schedule(
        self,
        slug: str,
        agent_id: str,
        prompt: str,
        timing: Mapping[str, str | int | None],
        precondition: str | None = None,
    ) -> ScheduleView:
        """The keys of `timing` are `every`, `in`, `cron`, `timezone`, `until` and `max`."""
        body: dict[str, Any] = {"prompt": prompt, "precondition": precondition, **timing}
        path = _build_path("projects", slug, "schedules")
        return self._post(ScheduleView, path, agent=agent_id, **body)

    def list_schedule_runs(self, schedule_id: str) -> list[ScheduleRun]:
        return self._get(list[ScheduleRun], _build_path("schedules", schedule_id, "runs"))

    def run_schedule(self, schedule_id: str) -> TaskTree:
        return self._post(TaskTree, _build_path("schedules", schedule_id, "run"))

    def pause_schedule(self, schedule_id: str) -> ScheduleView:
        return self._post(ScheduleView, _build_path("schedules", schedule_id, "pause"))

    def resume_schedule(self, schedule_id: str) -> ScheduleView:
        return self._post(ScheduleView, _build_path("schedules", schedule_id, "resume"))

    def delete_schedule(self, schedule_id: str) -> None:
        self._transport.request("DELETE", _build_path("schedules", schedule_id))

    def _get[T](self, response_type: type[T], path: str, /, **query: str | int | None) -> T:
        params = {name: value for name, value in query.items() if value is not None}
        content = self._transport.request("GET", path, params=params)
        return decode_response(response_type, json.loads(content))

    def _post[T](
        self, response_type: type[T], path: str, idempotency_key: str | None = None, /, **body: Any
    ) -> T:
        content = self._transport.request("POST", path, json=body, idempotency_key=idempotency_key)
        return decode_response(response_type, json.loads(content))


def _build_path(*segments: str) -> str:
    """Percent-encode each segment, and reject one that could address another route."""
    for segment in segments:
        if not segment.strip(".") or "/" in segment or len(segment) > MAX_ID_LENGTH:
            raise Invalid(f"{segment[:80]!r} is not an id.")
    return "/".join(["/api", *(quote(segment, safe="", errors="replace") for segment in segments)])


def _build_agent_path(slug: str, agent_id: str, operation: str) -> str:
    return _build_path("projects", slug, "agents", agent_id, operation)


def _decode_frame(frame: httpx2.ServerSentEvent) -> Event | None:
    return decode_event(json.loads(frame.data)) if frame.data else None
