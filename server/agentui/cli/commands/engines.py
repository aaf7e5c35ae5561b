"""`agentui engines`: lists the engines in this shell's PATH, with no server and no model call."""

import asyncio
import json
import os
import textwrap
from dataclasses import asdict
from pathlib import Path

import click

lazy from agentui.engines.registry import create_engine_registry
lazy from agentui.protocol.engine_info import EngineInfo


@click.command()
@click.option(
    "--registry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Where your own engines are named.  [default: as for `serve`]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the engines as one JSON list.")
def engines(registry: Path | None, as_json: bool) -> None:
    """Show which engines are installed and logged in."""
    discovered = asyncio.run(_discover_engines(registry))
    if as_json:
        click.echo(json.dumps([asdict(engine) for engine in discovered], indent=2))
        return
    width = max(len(engine.name) for engine in discovered)
    for engine in sorted(discovered, key=lambda engine: not engine.installed):
        state, notes = _describe_engine(engine)
        first_note, *other_notes = notes or [""]
        prefix = f"{engine.name:{width}}  {engine.version or '':9}  {state:13}"
        click.echo(f"{prefix}  {first_note}".rstrip())
        for note in other_notes:
            click.echo(f"{'':{len(prefix)}}  {note}")


async def _discover_engines(registry: Path | None) -> list[EngineInfo]:
    engine_registry = create_engine_registry(os.environ, registry)
    return await asyncio.gather(*map(engine_registry.discover, engine_registry.names))


def _describe_engine(engine: EngineInfo) -> tuple[str, list[str]]:
    if not engine.installed:
        return "not installed", [engine.fix] if engine.fix else []
    if engine.problem:
        state = "not ready"
        if engine.logged_in is False:  # an engine with no path is no CLI, and has no login
            state = "no key" if not engine.path else "logged out" if engine.fix else "key only"
        return state, [engine.problem, *([f"Run: {engine.fix}"] if engine.fix else [])]
    if engine.abilities.scripted:
        return "scripted", ["plays a script, to try things with no model"]
    model_ids = [model.id for model in engine.models]
    overflow = f", and {len(model_ids) - 8} more (see --json)" if len(model_ids) > 8 else ""
    return "ready", textwrap.wrap(", ".join(model_ids[:8]) + overflow, 60, break_on_hyphens=False)
