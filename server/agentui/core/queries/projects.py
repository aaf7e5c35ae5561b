"""Builds the summaries and views of projects."""

from dataclasses import asdict

from agentui.core.catalog.catalog import CatalogEntry, ProjectCatalog
from agentui.core.queries.agents import AgentQueries
from agentui.core.state.active_tasks import ActiveTasks
from agentui.protocol.events import TaskChanged
from agentui.protocol.records import to_event
from agentui.protocol.responses import Edge, ProjectSummary, ProjectView
from agentui.store.store import Store


def build_project_summary(entry: CatalogEntry) -> ProjectSummary:
    return ProjectSummary(
        slug=entry.slug,
        name=entry.name,
        description=entry.description,
        root=str(entry.root),
        team=entry.team,
        scripted=entry.scripted,
        error=entry.error,
        warnings=list(entry.warnings),
    )


class ProjectQueries:
    def __init__(
        self,
        store: Store,
        catalog: ProjectCatalog,
        active_tasks: ActiveTasks,
        agent_queries: AgentQueries,
    ) -> None:
        self._store = store
        self._catalog = catalog
        self._active_tasks = active_tasks
        self._agent_queries = agent_queries

    async def get_project_view(self, slug: str) -> ProjectView:
        summary, project = (
            build_project_summary(self._catalog.get_entry(slug)),
            self._catalog.find_last_valid(slug),
        )
        agents = (
            [self._agent_queries.build_agent_view(project, agent) for agent in project.agents]
            if project
            else []
        )
        tasks = self._active_tasks.tasks.values()
        view = ProjectView(
            **asdict(summary),
            seq=self._store.seq,
            agents=agents,
            edges=[Edge(parent, agent.id) for agent in agents for parent in agent.parents],
            tasks=[to_event(TaskChanged, task) for task in tasks if task.project == slug],
        )
        await (
            self._store.commit()
        )  # `view` is read from memory, and must be durable before it is shown
        return view
