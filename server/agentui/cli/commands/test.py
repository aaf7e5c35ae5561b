"""`agentui test`."""

import json
import os
import sys
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
lazy import asyncio

import click

from agentui.cli.local_project import find_project_root
from agentui.cli.options import project_option
from agentui.cli.terminal.sanitize import print_stderr, sanitize_line, sanitize_text
from agentui.protocol.durations import parse_duration
from agentui.protocol.errors import Conflict, NotFound
from agentui.protocol.states import PERMISSIONS
lazy from agentui.cli.queries import ensure_server_environment, has_unapproved_changes, open_project
lazy from agentui.client import Client
lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.project.instructions import search_paths, workflows
lazy from agentui.project.model import Project
lazy from agentui.project.snapshot import take_snapshot
lazy from agentui.protocol.responses import TaskTree
lazy from agentui.sdk.project import Project as ServerProject
lazy from agentui.sharing.testing.cases import TESTS_DIRECTORY
lazy from agentui.sharing.testing.suite import CaseResult, run_suite
lazy from agentui.system.files import resolve_symlinks
lazy from agentui.system.watch import Watcher

_STATE_LABELS = {
    "passed": ("pass", "green"),
    "failed": ("FAIL", "red"),
    "skipped": ("skip", "yellow"),
}


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@project_option
@click.option(
    "-k", "name_filter", metavar="TEXT", default="", help="Only tests with this in their name."
)
@click.option("--no-prompts", is_flag=True, help="Skip the tests that would run an agent.")
@click.option("--engine", metavar="NAME", type=str.lower, help="For every agent that runs.")
@click.option("--permission", type=click.Choice(PERMISSIONS, False), help="For every agent too.")
@click.option(
    "--timeout", metavar="TIME", type=parse_duration, default="10m", help="For each prompt."
)
@click.option("--watch", is_flag=True, help="Run again whenever a file changes.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON value.")
def test(
    paths: tuple[Path, ...],
    directory: Path | None,
    name_filter: str,
    no_prompts: bool,
    watch: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the built-in checks, and the tests in PATHS or in .agentui/tests/*.md.

    A heading names a test, and each list item under it must hold. Exits with 1 if one fails.

    \b
      ## Endpoints go to API
      - API exists
      - API has engine codex      (or model, permission, tool, skill, parent)
      - API does not have tool WebFetch
      - workflow review exists    (or rule)
      Prompt: Add GET /health     (or Prompt to API: ...)
      - dispatches to API
      - answer contains "health"  (or matches /regex/)
    """
    session = _TestSession(
        find_project_root(directory),
        [*map(resolve_symlinks, paths)],
        name_filter,
        as_json,
        no_prompts,
        options,
    )
    try:
        passed = asyncio.run(session.watch() if watch else session.run_once())
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0 if passed else 1)


@dataclass
class _TestSession:
    root: Path
    paths: list[Path]
    name_filter: str
    as_json: bool
    no_prompts: bool
    options: dict[str, Any]
    # While watching, a prompt is run again only if it or the team has changed: it spends quota.
    cached_results: dict[tuple[str | None, str], tuple[object, TaskTree]] = field(
        default_factory=dict
    )

    async def run_once(self) -> bool:
        results: list[CaseResult] = []
        run_prompt = None if self.no_prompts else self._run_prompt
        async for result in run_suite(
            self.root, create_engine_registry(os.environ), self.paths, self.name_filter, run_prompt
        ):
            if not self.as_json:
                _print_result(result, is_new_file=not results or results[-1].file != result.file)
            results.append(result)
        counts = Counter[str](result.state for result in results)
        if self.as_json:
            totals = {state: counts[state] for state in _STATE_LABELS}
            click.echo(json.dumps(totals | {"tests": list(map(asdict, results))}))
        elif results:
            click.echo(
                ", ".join(f"{counts[state]} {state}" for state in _STATE_LABELS if counts[state])
            )
        if not results:
            print_stderr(f"No test has {self.name_filter!r} in its name.")
        return bool(results) and not counts["failed"]

    async def watch(self) -> bool:
        files: set[Path] = set()
        directories: set[Path] = set()
        watcher = Watcher(
            lambda path: path in files or (path.parent in directories and path.name[0] != ".")
        )
        try:
            while True:
                snapshot = take_snapshot(self.root, create_engine_registry(os.environ).names)
                workflow_directories = [
                    self.root / search_paths.AGENTUI_DIRECTORY / name
                    for name in workflows.DIRECTORIES
                ]
                watched_paths = [
                    *(self.paths or [self.root / TESTS_DIRECTORY]),
                    *workflow_directories,
                ]
                directories = snapshot.directories.union(
                    *(path.glob("**/") for path in watched_paths)
                )
                files = snapshot.paths | set(watched_paths)
                await watcher.set_directories(
                    directories | {file.parent for file in files - {self.root}}
                )
                await self.run_once()
                print_stderr("Watching for changes. Ctrl-C ends it.\n")
                await watcher.wait_for_changes()
        finally:
            watcher.close()

    async def _run_prompt(self, project: Project, agent: str | None, prompt: str) -> TaskTree:
        team = (project, workflows.expand_workflow(project, prompt))
        if (cached := self.cached_results.get((agent, prompt))) and cached[0] == team:
            return cached[1]
        if agent and not project.find_agent(agent):
            raise NotFound(f"The prompt is for {agent}, and there is no such agent.")
        with Client() as client:
            ensure_server_environment(client)
            view = open_project(client, self.root)
            if has_unapproved_changes(view):
                raise Conflict("The server would not run the team as written. Run `agentui trust`.")
            server_project = ServerProject(client, view.slug)
            task = await server_project.run(
                prompt, agent=agent, fresh=True, no_form=True, **self.options
            )
        if task.state == "ok":
            self.cached_results[agent, prompt] = team, task
        return task


def _print_result(result: CaseResult, is_new_file: bool) -> None:
    if is_new_file:
        click.echo(click.style(sanitize_line(result.file), bold=True))
    label, color = _STATE_LABELS[result.state]
    click.echo(f"  {click.style(label, fg=color)}  {sanitize_line(result.name)}")
    for failure in result.failures:
        click.echo("        " + sanitize_text(failure).replace("\n", "\n        "))
    if result.failures and result.task:
        click.echo(f"        See the run: agentui trace {result.task}")
