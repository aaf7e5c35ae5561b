"""Imports agents from the page, and approves the agents that the import adds."""

import asyncio
from dataclasses import replace

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.editing import projects
from agentui.engines.registry import EngineRegistry
from agentui.project.formats.validation import resolve_path
from agentui.project.importers.plan import ImportPlan, ImportReport, plan_import
from agentui.project.trust.grants import Grants, restrict_to_defaults
from agentui.protocol.errors import Conflict


async def preview_import(
    catalog: ProjectCatalog, engines: EngineRegistry, directory: str, path: str, engine: str | None
) -> ImportPlan:
    return await asyncio.to_thread(_build_plan, catalog, engines, directory, path, engine)


async def apply_import(
    catalog: ProjectCatalog,
    engines: EngineRegistry,
    directory: str,
    path: str,
    engine: str | None,
    digest: str | None,
) -> tuple[str, ImportReport]:
    """Returns the slug and the report. Any other requested grant needs separate approval."""
    async with catalog.edit():
        plan = await preview_import(catalog, engines, directory, path, engine)
        if digest not in (None, plan.report.digest):
            raise Conflict("The files have changed since the preview. Preview them again.")
        project = plan.result.project
        root = project.root
        # Before the write, which changes the fingerprint of project.yaml.
        target = await catalog.match_record(root, plan.result)
        default_grants = restrict_to_defaults(root, catalog.relocator.restrict_request(target))
        record = catalog.trust_store.get_record(root)
        await asyncio.to_thread(_write_import, catalog, plan)
        approved = record.approved if record else default_grants
        catalog.trust_store.approve_grants(
            root, (record and record.slug) or project.slug, _add_imported_grants(approved, plan)
        )
    return catalog.get_entry_by_root(root).slug, plan.report


def _build_plan(
    catalog: ProjectCatalog, engines: EngineRegistry, directory: str, path: str, engine: str | None
) -> ImportPlan:
    root = projects.resolve_existing_directory(directory)
    slug = catalog.suggest_slug(root)
    source = resolve_path(root, path.strip())
    return plan_import(
        source, root, engines.names, engines.can_enforce_tools, engine=engine, slug=slug
    )


def _write_import(catalog: ProjectCatalog, plan: ImportPlan) -> None:
    root = plan.result.project.root
    plan.write()
    if root not in catalog.registered_roots and (
        plan.report.new or root not in catalog.unregistered.by_key
    ):
        projects.register_project(catalog.registry_file, root, {})


def _add_imported_grants(approved: Grants, plan: ImportPlan) -> Grants:
    report, requested = plan.report, plan.result.grants
    names = [agent.id for agent in report.agents] + ([report.orchestrator] if report.new else [])
    added = {name.casefold(): requested.agents[name.casefold()] for name in names}
    directories = (
        directory
        for directory in requested.imports
        if directory in (*approved.imports, *plan.tool_directories)
    )
    return replace(approved, agents=approved.agents | added, imports=tuple(directories))
