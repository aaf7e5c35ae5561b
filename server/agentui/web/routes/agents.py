"""Routes that draft, add, update and remove agents."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BeforeValidator, Field, StrictBool

from agentui.core.chat import agent_settings
from agentui.core.editing.drafts import AgentDraft
from agentui.protocol.responses import AgentView
from agentui.web.dependencies import (
    ActiveTasksDependency,
    AgentQueriesDependency,
    CatalogDependency,
    DraftsDependency,
    EnginesDependency,
    IdempotencyKey,
    OverridesDependency,
    PathAgent,
    RequestBody,
    Text,
    ValidProject,
)
lazy from agentui.core.editing import agents

router = APIRouter(prefix="/api/projects", tags=["agents"])


class AgentFields(RequestBody):
    role: Text | None = None
    model: Text | None = None
    engine_model: Text | None = None
    effort: Text | None = None
    permission: Text | None = None
    parents: Annotated[
        list[Text], BeforeValidator(lambda value: [value] if type(value) is str else value or [])
    ] = Field(default_factory=list)

    def get_field_values(self) -> agents.AgentFieldValues:
        keys = self.model_dump(exclude_unset=True, exclude={"files", "by"})
        return dict(sorted(keys.items(), key=lambda pair: pair[0] != "id"))


class NewAgent(AgentFields):
    id: Text
    preset: Text | None = None
    files: dict[str, str] | None = None


class DraftRequest(NewAgent):
    by: Literal["parent", "template"] = "parent"


class OverridesRequest(RequestBody):
    model: str | None = None
    effort: str | None = None
    plan: StrictBool | None = None


@router.post("/{slug}/drafts")
async def draft_agent(
    drafts: DraftsDependency,
    project: ValidProject,
    body: DraftRequest,
    idempotency_key: IdempotencyKey = None,
) -> AgentDraft:
    """The files of a new agent, from the template or its parent. Nothing is written."""
    return await drafts.draft_agent(
        project,
        body.get_field_values(),
        by_parent=body.by == "parent",
        key=idempotency_key,
        request_fields=body.model_dump(exclude_defaults=True),
    )


@router.post("/{slug}/agents", status_code=201)
async def add_agent(
    catalog: CatalogDependency,
    engines: EnginesDependency,
    agent_queries: AgentQueriesDependency,
    project: ValidProject,
    body: NewAgent,
) -> AgentView:
    """Adds an agent to `project.yaml`, and creates its files."""
    agent = await agents.add_agent(
        catalog, engines, project, body.get_field_values(), body.files or {}
    )
    return agent_queries.build_agent_view(project, agent)


@router.patch("/{slug}/agents/{id}")
async def update_agent(
    catalog: CatalogDependency,
    agent_queries: AgentQueriesDependency,
    project: ValidProject,
    agent: PathAgent,
    body: AgentFields,
) -> AgentView:
    """Changes an agent's keys in `project.yaml`."""
    agent = await agents.update_agent(catalog, project, agent, body.get_field_values())
    return agent_queries.build_agent_view(project, agent)


@router.delete("/{slug}/agents/{id}", status_code=204)
async def remove_agent(
    catalog: CatalogDependency,
    active_tasks: ActiveTasksDependency,
    project: ValidProject,
    agent: PathAgent,
) -> None:
    """Removes an agent from `project.yaml`. Its files stay."""
    await agents.remove_agent(catalog, active_tasks, project, agent)


@router.put("/{slug}/agents/{id}/overrides")
async def update_overrides(
    overrides: OverridesDependency,
    agent_queries: AgentQueriesDependency,
    project: ValidProject,
    agent: PathAgent,
    body: OverridesRequest,
) -> AgentView:
    """Sets an agent's model, effort or plan mode, outside `project.yaml`."""
    update = agent_settings.OverrideUpdate(**body.model_dump(exclude_unset=True))  # type: ignore[typeddict-item]
    await overrides.update_overrides(project, agent, update)
    return agent_queries.build_agent_view(project, agent)
