"""Route dependencies: one provider for each service, path lookups, and the commit."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import Depends, Header, Query, params
from fastapi.requests import HTTPConnection
from pydantic import BaseModel, ConfigDict, Field

from agentui.app import App
from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.chat.agent_settings import AgentOverrideService
from agentui.core.chat.answers import AnswerService
from agentui.core.chat.run_starter import RunStarter
from agentui.core.chat.slash_commands import SlashCommandService
from agentui.core.chat.task_controls import TaskControls
from agentui.core.editing.artifacts import ArtifactService
from agentui.core.editing.drafts import DraftService
from agentui.core.editing.open_project import ProjectOpener
from agentui.core.queries.agents import AgentQueries
from agentui.core.queries.projects import ProjectQueries
from agentui.core.reporting.retention import RetentionService
from agentui.core.schedules.controls import ScheduleControls
from agentui.core.schedules.service import ScheduleService
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.memories import ProjectMemories
from agentui.core.state.questions import OpenQuestions
from agentui.core.state.usage_limits import UsageLimits
from agentui.core.tasks.callers import CallerResolver
from agentui.core.tasks.prewarm import ProcessPrewarmer
from agentui.core.tasks.service import TaskService
from agentui.core.vcs.worktrees import WorktreeService
from agentui.engines.registry import EngineRegistry
from agentui.hosts.registry import HostRegistry
from agentui.project.model import Agent, Project
from agentui.store.store import Store
from agentui.store.transcripts import LATEST

READ_METHODS = ("GET", "HEAD")

Text = Annotated[str, Field(max_length=4096)]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


# These are async so that FastAPI calls them on the loop, not in a thread.


def _inject_service(select: Callable[[App], object]) -> params.Depends:
    """The provider has no sub-dependency, so it adds one call to a request."""

    async def get_service(connection: HTTPConnection) -> object:
        return select(connection.app.state.app)

    return params.Depends(get_service)


StoreDependency = Annotated[Store, _inject_service(lambda app: app.store)]
CatalogDependency = Annotated[ProjectCatalog, _inject_service(lambda app: app.catalog)]
EnginesDependency = Annotated[EngineRegistry, _inject_service(lambda app: app.engines)]
HostsDependency = Annotated[HostRegistry, _inject_service(lambda app: app.hosts)]
QuestionsDependency = Annotated[OpenQuestions, _inject_service(lambda app: app.questions)]
ActiveTasksDependency = Annotated[ActiveTasks, _inject_service(lambda app: app.active_tasks)]
AgentStatesDependency = Annotated[AgentStates, _inject_service(lambda app: app.agent_states)]
UsageLimitsDependency = Annotated[UsageLimits, _inject_service(lambda app: app.usage_limits)]
MemoriesDependency = Annotated[ProjectMemories, _inject_service(lambda app: app.memories)]
WorktreesDependency = Annotated[WorktreeService, _inject_service(lambda app: app.worktrees)]
PrewarmerDependency = Annotated[ProcessPrewarmer, _inject_service(lambda app: app.prewarmer)]
TaskServiceDependency = Annotated[TaskService, _inject_service(lambda app: app.task_service)]
SchedulesDependency = Annotated[ScheduleService, _inject_service(lambda app: app.schedules)]
AnswersDependency = Annotated[AnswerService, _inject_service(lambda app: app.answers)]
AgentQueriesDependency = Annotated[AgentQueries, _inject_service(lambda app: app.agent_queries)]
OverridesDependency = Annotated[AgentOverrideService, _inject_service(lambda app: app.overrides)]
ProjectOpenerDependency = Annotated[ProjectOpener, _inject_service(lambda app: app.project_opener)]
SlashCommandsDependency = Annotated[
    SlashCommandService, _inject_service(lambda app: app.slash_commands)
]
RetentionDependency = Annotated[RetentionService, _inject_service(lambda app: app.retention)]
RunStarterDependency = Annotated[RunStarter, _inject_service(lambda app: app.run_starter)]
TaskControlsDependency = Annotated[TaskControls, _inject_service(lambda app: app.task_controls)]
ProjectQueriesDependency = Annotated[
    ProjectQueries, _inject_service(lambda app: app.project_queries)
]
DraftsDependency = Annotated[DraftService, _inject_service(lambda app: app.drafts)]
ArtifactsDependency = Annotated[ArtifactService, _inject_service(lambda app: app.artifacts)]
ScheduleControlsDependency = Annotated[
    ScheduleControls, _inject_service(lambda app: app.schedule_controls)
]
CallersDependency = Annotated[CallerResolver, _inject_service(lambda app: app.callers)]


async def commit_changes(store: StoreDependency, connection: HTTPConnection) -> AsyncIterator[None]:
    """Commit after a route that may write. With `scope="function"`, this precedes the response."""
    yield
    if connection.scope["type"] == "http" and connection.scope["method"] not in READ_METHODS:
        await store.commit()


async def _get_project(catalog: CatalogDependency, slug: str) -> Project:
    return catalog.get_project(slug)


async def _get_last_valid_project(catalog: CatalogDependency, slug: str) -> Project:
    return catalog.find_last_valid(slug) or catalog.get_project(slug)


ValidProject = Annotated[Project, Depends(_get_project)]
# For reading and stopping tasks, which an error in the project file must not prevent.
LastValidProject = Annotated[Project, Depends(_get_last_valid_project)]


async def _get_agent(project: LastValidProject, id: str) -> Agent:
    return project.get_agent(id)


PathAgent = Annotated[Agent, Depends(_get_agent)]

Key = Annotated[str, Field(pattern=r"^[ -~]{1,255}$")]
IdempotencyKey = Annotated[Key | None, Header()]

Before = Annotated[int, Query(ge=0, le=LATEST)]
Limit = Annotated[int, Query(ge=1, le=10_000)]
