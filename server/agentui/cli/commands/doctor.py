"""`agentui doctor`: reports each problem with its fix. It starts no server and calls no model."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import click

from agentui.cli.options import json_option, print_json, project_option
from agentui.cli.terminal.sanitize import print_stdout, sanitize_line
from agentui.client import Client
from agentui.engines.registry import EngineRegistry
from agentui.hosts.registry import probe_hosts
from agentui.project.config.loader import read_project_file
from agentui.project.config.registry import Registry, list_registry_files, read_registry
from agentui.project.snapshot import load_requested_project
from agentui.protocol.engine_info import EngineInfo
from agentui.protocol.errors import Refusal
from agentui.store import health
from agentui.system.project_root import find_root, has_project
from agentui.system.state_directory import StateDirectory

MIN_FREE_BYTES = 200 * 2**20
SERVER_TIMEOUT = 10  # seconds


@dataclass(frozen=True)
class Diagnostic:
    level: Literal["ok", "note", "fault"]
    text: str
    fix: str | None = None


@dataclass
class DoctorContext:
    """Each check sets the fields that later checks need."""

    home: StateDirectory
    root: Path | None
    engines: EngineRegistry
    registry: Registry = field(default_factory=Registry)
    used_engines: set[str] = field(default_factory=set)  # the engines that agents run on
    hosts: set[str] = field(default_factory=set)


def _check_state_directory(context: DoctorContext) -> Iterator[Diagnostic]:
    path = context.home.path
    if (free := shutil.disk_usage(path).free) < MIN_FREE_BYTES:
        yield Diagnostic("fault", f"{path} has {free >> 20} MB free", "Free space on that disk.")
    else:
        yield Diagnostic("ok", str(path))


def _check_database(context: DoctorContext) -> Iterator[Diagnostic]:
    file = context.home.path / "agentui.db"
    if not file.exists():
        yield Diagnostic("ok", "none yet")
    elif problem := health.check_database(file):
        fix = "Upgrade AgentUI if it is newer. Otherwise restore a backup, or move the file away."
        yield Diagnostic("fault", f"{file}: {problem}", fix)
    else:
        yield Diagnostic("ok", f"{file.stat().st_size / 2**20:.1f} MB, intact")


def _check_server(context: DoctorContext) -> Iterator[Diagnostic]:
    if not (address := context.home.find_running_server()):
        yield Diagnostic("ok", "not running; a command starts one when it needs it")
        return
    with Client(address, timeout=SERVER_TIMEOUT) as client:
        questions = client.list_questions()
        yield Diagnostic("ok", f"{address.url}, process {address.pid}")
        for question in questions:
            if question.kind == "change" and not question.agent:
                yield Diagnostic("note", question.title, "Run `agentui trust` in its directory.")


def _check_registry(context: DoctorContext) -> Iterator[Diagnostic]:
    file = context.home.get_last_registry()
    context.registry = read_registry(file)
    context.engines.load_custom_engines(context.registry.engines, file.parent)
    yield Diagnostic(
        "ok", ", ".join(map(str, filter(Path.exists, list_registry_files(file)))) or "none yet"
    )
    yield from (Diagnostic("note", warning) for warning in context.registry.warnings)


def _check_projects(context: DoctorContext) -> Iterator[Diagnostic]:
    for root in dict.fromkeys(filter(None, [*context.registry.projects, context.root])):
        try:
            project = load_requested_project(
                root, read_project_file(root), context.engines.names
            ).project
        except Refusal as error:
            yield Diagnostic("fault", str(error), "Correct that, or take it out of the registry.")
            continue
        context.used_engines |= {agent.engine for agent in project.agents if not agent.host}
        context.hosts |= {agent.host for agent in project.agents if agent.host}
        yield Diagnostic("ok", f"{project.slug}: {root}")
        yield from (Diagnostic("note", warning) for warning in project.warnings)


def _check_engines(context: DoctorContext) -> Iterator[Diagnostic]:
    async def discover() -> list[EngineInfo]:
        return await asyncio.gather(*map(context.engines.discover, context.engines.names))

    engines = asyncio.run(discover())
    ready = [engine for engine in engines if engine.installed and not engine.problem]
    if not context.used_engines and all(engine.abilities.scripted for engine in ready):
        context.used_engines.add("claude")  # the built-in team's
    for engine in engines:
        if engine in ready:
            login = ", logged in" if engine.logged_in else ""
            yield Diagnostic("ok", f"{engine.name} {engine.version or ''}".strip() + login)
        elif (
            engine.path or engine.name in context.used_engines
        ):  # an API with no key is not a problem
            level: Literal["fault", "note"] = (
                "fault" if engine.name in context.used_engines else "note"
            )
            yield Diagnostic(
                level, f"{engine.name}: {engine.problem or 'not installed'}", engine.fix
            )


def _check_hosts(context: DoctorContext) -> Iterator[Diagnostic]:
    if not (url := context.registry.redis):
        if context.hosts:
            yield Diagnostic("fault", "agents name a host", "Set `redis:` in registry.yaml.")
        return
    problem, hosts = asyncio.run(probe_hosts(url, context.hosts))
    if problem:
        yield Diagnostic("fault", problem, "Start Redis, or correct `redis:` in registry.yaml.")
        return
    yield Diagnostic("ok", "Redis answers")
    for host in hosts:
        if not host.workers:
            fix = f"Run there: agentui worker --name {host.name} --redis URL -p DIR"
            yield Diagnostic("fault", f"{host.name} is offline", fix)
        for worker in host.workers:
            unscripted = [
                engine for engine in worker.engines or () if not engine.abilities.scripted
            ]
            available = [
                engine for engine in unscripted if engine.path or not engine.problem
            ]  # a CLI, or a key
            engine_names = ", ".join(engine.name for engine in available) or "no engine"
            load = f"{worker.turns} running, load {worker.load:g} a core"
            yield Diagnostic("ok", f"{host.name} on {worker.machine}: {engine_names}; {load}")
            for engine in filter(lambda engine: engine.problem, available):
                yield Diagnostic(
                    "note", f"{engine.name} on {host.name}: {engine.problem}", engine.fix
                )


def _check_git(_: DoctorContext) -> Iterator[Diagnostic]:
    if path := shutil.which("git"):
        yield Diagnostic("ok", path)
    else:
        yield Diagnostic("note", "not in PATH, and worktrees need it", "Install git.")


# Each check, and the fix for a `Refusal` that it raises.
CHECKS: dict[str, tuple[Callable[[DoctorContext], Iterator[Diagnostic]], str | None]] = {
    "state": (_check_state_directory, None),
    "database": (_check_database, None),
    "server": (_check_server, "Stop that server, and start it again."),
    "registry": (_check_registry, "Correct that file."),
    "projects": (_check_projects, None),
    "engines": (_check_engines, None),
    "hosts": (_check_hosts, None),
    "git": (_check_git, None),
}


@click.command()
@project_option
@json_option
def doctor(directory: Path | None, as_json: bool) -> None:
    """Check the engines, logins, database and projects. Exits with 1 if there is a fault."""
    nearest_root = find_root(directory)
    root = nearest_root if directory or has_project(nearest_root) else None
    context = DoctorContext(StateDirectory.locate(), root, EngineRegistry(os.environ))
    diagnostics: list[tuple[str, Diagnostic]] = []
    for name, (check, fix) in CHECKS.items():
        try:
            diagnostics += [(name, diagnostic) for diagnostic in check(context)]
        except Refusal as error:
            diagnostics.append((name, Diagnostic("fault", str(error), fix)))
    if as_json:
        print_json([{"check": name, **asdict(diagnostic)} for name, diagnostic in diagnostics])
    else:
        for name, diagnostic in diagnostics:
            print_stdout(f"{diagnostic.level:5}  {name:8}  {sanitize_line(diagnostic.text)}")
            if diagnostic.fix:
                print_stdout(f"{'':17}Fix: {diagnostic.fix}")
    sys.exit(int(any(diagnostic.level == "fault" for _, diagnostic in diagnostics)))
