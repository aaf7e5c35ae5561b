"""`agentui worker`: runs on this machine the turns of agents whose `host` it is."""

import asyncio
import itertools
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import filelock

from agentui.engines.registry import EngineRegistry, create_engine_registry
from agentui.hosts import messages
from agentui.hosts.worker import Worker
from agentui.monitoring import logs
from agentui.project.config.loader import PROJECT_FILE, derive_slug, read_project_file
from agentui.project.formats.yaml_tree import parse_yaml
from agentui.protocol.masking import register_secrets
from agentui.protocol.states import PERMISSIONS, Permission
from agentui.system.files import resolve_symlinks, write_atomic
from agentui.system.project_root import require_safe_root
from agentui.system.signals import stop_on_signals
from agentui.system.state_directory import StateDirectory
from agentui.tools.redaction import list_secret_values


@click.command()
@click.option("--name", required=True, metavar="HOST", help="What `host:` calls this machine.")
@click.option(
    "--redis",
    "url",
    required=True,
    envvar="AGENTUI_REDIS",
    metavar="URL",
    help="The controller's Redis. AGENTUI_REDIS keeps a password off the command line.",
)
@click.option(
    "-p",
    "--project",
    "projects",
    required=True,
    multiple=True,
    metavar="[SLUG=]DIR",
    help="A project to serve. Give the slug if the controller knows it by another name.",
)
@click.option(
    "--permission",
    type=click.Choice(PERMISSIONS),
    default="edit",
    show_default=True,
    help="The widest permission that it accepts.",
)
@click.option(
    "--registry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For this machine's own `engines`.",
)
def worker(
    name: str, url: str, projects: tuple[str, ...], permission: Permission, registry: Path | None
) -> None:
    """Run agents' turns on this machine, for a controller elsewhere."""
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise click.BadParameter("Use up to 64 letters, digits, . _ and -", param_hint="--name")
    roots_by_slug = dict(map(_parse_project_option, projects))
    if len(roots_by_slug) < len(projects):
        raise click.BadParameter("Two have one slug. Write SLUG=DIR.", param_hint="-p")
    logs.mask_text_logs()
    register_secrets(list_secret_values([*os.environ.items(), ("AGENTUI_REDIS", url)]))
    for variable in ("AGENTUI_REDIS", "AGENTUI_TOKEN"):  # no agent may inherit these
        os.environ.pop(variable, None)
    engines = create_engine_registry(os.environ, registry)
    with _acquire_worker_id(StateDirectory.locate(), name.casefold()) as id:
        profile = messages.WorkerInfo(
            id=id,
            host=name.casefold(),
            machine=socket.gethostname(),
            projects=roots_by_slug,
            permission=permission,
            capabilities={
                engine: engines.get_engine(engine).capabilities for engine in engines.names
            },
        )
        asyncio.run(_run_worker(profile, engines, url))


async def _run_worker(profile: messages.WorkerInfo, engines: EngineRegistry, url: str) -> None:
    await Worker(profile, engines, click.echo).run(url, stop_on_signals())


def _parse_project_option(value: str) -> tuple[str, Path]:
    match = re.fullmatch(r"([\w-]+)=(.+)", value)
    root = resolve_symlinks(Path(match[2] if match else value).expanduser())
    if not root.is_dir():
        raise click.BadParameter(f"There is no directory {root}.", param_hint="-p")
    require_safe_root(root)
    slug = match and match[1]
    # The controller's project.yaml applies, so only the slug is read from this copy.
    if not slug and (root / PROJECT_FILE).exists():
        slug_field = parse_yaml(root / PROJECT_FILE, read_project_file(root)).fields.get("slug")
        slug = slug_field and slug_field[1].text
    return (slug or derive_slug(root)).casefold(), root


@contextmanager
def _acquire_worker_id(home: StateDirectory, name: str) -> Iterator[str]:
    """An id that no running worker has, and that this one gets again when it is restarted."""
    for number in itertools.count(1):
        file = home.path / f"worker-{name}-{number}"
        try:
            lock = filelock.FileLock(f"{file}.lock").acquire(blocking=False)
        except filelock.Timeout:
            continue
        with lock:
            if not file.exists():
                write_atomic(file, secrets.token_hex(4).encode())
            yield file.read_text()
        return
