"""Describes what adding a directory as a project would change."""

import asyncio
from dataclasses import dataclass

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.engines.registry import EngineRegistry
from agentui.project.importers.scanner import list_importable_paths
from agentui.project.scaffolding.stack_detection import Stack, detect_stack
from agentui.project.scaffolding.teams import list_installed_engines, suggest_team
from agentui.project.trust.identity import list_missing_id_files
lazy from agentui.core.editing import projects


@dataclass
class PlannedAgent:
    id: str
    role: str
    engine: str
    permission: str


@dataclass
class ProjectPreview:
    root: str
    exists: bool
    creates: list[str]
    changes: list[str]
    agents: list[PlannedAgent]
    grants: list[str]
    stack: Stack
    engines: list[str]
    suggested: str
    importable: list[str]


async def build_project_preview(
    catalog: ProjectCatalog,
    engines: EngineRegistry,
    root: str,
    team: str | None,
    engine: str | None,
) -> ProjectPreview:
    plan = await projects.plan_project(catalog, engines, root, team, engine)
    creates = [str(file.relative_to(plan.root)) for file in plan.files]
    creates += await asyncio.to_thread(list_missing_id_files, plan.root)
    stack = await asyncio.to_thread(detect_stack, plan.root)
    return ProjectPreview(
        root=str(plan.root),
        exists=plan.exists,
        creates=creates,
        changes=plan.changes,
        agents=[
            PlannedAgent(agent.id, agent.role, agent.engine, agent.permission)
            for agent in plan.agents
        ],
        grants=plan.grants,
        stack=stack,
        engines=list_installed_engines(),
        suggested=suggest_team(stack),
        importable=list_importable_paths(plan.root),
    )
