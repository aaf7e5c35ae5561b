"""Opens a project, and starts its agents' tasks."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypedDict, Unpack

from agentui.client import Client
from agentui.protocol.errors import Invalid, NotFound
from agentui.protocol.events import Answer, Question
from agentui.protocol.responses import AgentView, TaskTree
from agentui.protocol.states import Permission
from agentui.sdk.run import OnQuestion, Run


class Options(TypedDict, total=False):
    """These apply to every task of one run, and override the project's files."""

    engine: str
    model: str
    permission: Permission
    max_workers: int
    max_rounds: int
    timeout: float | str
    unattended: bool
    no_form: bool
    fresh: bool
    allow_install: bool
    strict_gate: bool


@asynccontextmanager
async def open_project(folder: str | os.PathLike[str] | None = None) -> AsyncIterator[Project]:
    """The project in `folder`, or at or above the working directory. Starts a server if needed."""
    with await asyncio.to_thread(Client) as client:
        await asyncio.to_thread(client.ensure_current_environment)
        directory = None if folder is None else Path(folder).expanduser()
        project = await asyncio.to_thread(client.resolve_project, directory)
        yield Project(client, project.slug)


def _deny_question(question: Question) -> Answer:
    return Answer(allow=False, message="Nobody is there to ask. Go on without it if you can.")


class Project:
    def __init__(self, client: Client, slug: str) -> None:
        self._client = client
        self.slug = slug

    async def agents(self) -> list[AgentView]:
        view = await asyncio.to_thread(self._client.get_project, self.slug)
        if view.error and not view.agents:
            raise Invalid(view.error)
        return view.agents

    async def start(
        self,
        message: str,
        *,
        agent: str | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[Options],
    ) -> Run:
        """Returns once the task is stored. The default agent is the first without parents."""
        if agent is None:
            agents = await self.agents()
            if not agents:
                raise NotFound("The project has no agents. Add one to its project.yaml.")
            agent = next((candidate for candidate in agents if not candidate.parents), agents[0]).id
        key = idempotency_key
        if key is not None and not (key.isascii() and key.isprintable() and key == key.strip()):
            raise Invalid("An idempotency key is printable ASCII, with no space at either end.")
        task = await asyncio.to_thread(
            self._client.send_message, self.slug, agent, message, options, idempotency_key=key
        )
        return Run(self._client, task)

    async def run(
        self,
        message: str,
        *,
        agent: str | None = None,
        idempotency_key: str | None = None,
        on_question: OnQuestion = _deny_question,
        **options: Unpack[Options],
    ) -> TaskTree:
        """Starts a task and waits for its end. Cancelling this stops the task."""
        start_task = asyncio.create_task(
            self.start(message, agent=agent, idempotency_key=idempotency_key, **options)
        )
        try:
            return await (await asyncio.shield(start_task)).wait(on_question)
        except BaseException:  # also from `on_question`, whose question would stay open
            await asyncio.wait([start_task])
            if not start_task.exception():
                await start_task.result().stop()
            raise

    async def find(self, id: str) -> Run:
        """A task of this project, wherever it was started."""
        task = await asyncio.to_thread(self._client.get_task, id)
        if task.project != self.slug:
            raise NotFound(f"This project has no task {id!r}.")
        return Run(self._client, task)
