"""The built-in and custom engines, keyed by the name used in `model:`."""

import asyncio
import os
import time
from collections.abc import Mapping
from pathlib import Path

from agentui.engines.acp.engines import create_acp_engine, create_known_acp_engines
from agentui.engines.api.engine import NAMES, ApiEngine
from agentui.engines.base import Engine
from agentui.engines.claude.engine import ClaudeEngine
from agentui.engines.codex.engine import create_codex_engine
from agentui.engines.command import CommandEngine
from agentui.engines.demo import DemoEngine
from agentui.engines.process.executable import Executable
from agentui.engines.process.pool import ProcessPool
from agentui.project.config.registry import EngineEntry, read_registry
from agentui.project.model import Agent
from agentui.protocol.engine_info import EngineInfo
from agentui.protocol.errors import NotFound
from agentui.system.state_directory import StateDirectory

DISCOVERY_TTL = 300.0  # seconds


class EngineRegistry:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.pool = ProcessPool()
        self._environ = environ
        self._entries: Mapping[str, EngineEntry] = {}
        self._api_engines = [ApiEngine(name, environ) for name in NAMES]
        engines: list[Engine] = [
            ClaudeEngine(environ, self.pool),
            create_codex_engine(environ, self.pool),
            *create_known_acp_engines(environ, self.pool),
            *self._api_engines,
            DemoEngine(),
        ]
        self._engines_by_name = self._built_in_engines = {engine.name: engine for engine in engines}
        self.names = list(self._engines_by_name)
        self._discoveries: dict[str, tuple[float, asyncio.Task[EngineInfo]]] = {}

    def load_custom_engines(self, entries: Mapping[str, EngineEntry], directory: Path) -> None:
        """Load the `entries` of the registry in `directory`. An entry may override a built-in."""
        if entries != self._entries:
            custom_engines = {
                name: self._engines_by_name[name]
                if entry == self._entries.get(name)
                else self._create_custom_engine(name, entry, directory)
                for name, entry in entries.items()
            }
            self._entries, self._engines_by_name, self._discoveries = (
                entries,
                self._built_in_engines | custom_engines,
                {},
            )
            self.names = list(self._engines_by_name)

    def _create_custom_engine(self, name: str, entry: EngineEntry, directory: Path) -> Engine:
        command, *arguments = entry.acp or entry.command
        if "/" in command:
            command = str(directory / os.path.expanduser(command))  # noqa: PTH111
        factory = create_acp_engine if entry.acp else CommandEngine
        return factory(
            name, Executable(command=command, environ=self._environ), arguments, self.pool
        )

    def get_engine(self, name: str) -> Engine:
        if engine := self._engines_by_name.get(name):
            return engine
        raise NotFound(f"There is no engine {name!r}. The engines are: {', '.join(self.names)}.")

    def can_enforce_tools(self, agent: Agent) -> bool:
        """Whether the engine of `agent` can restrict it to `agent.tools`."""
        return self.get_engine(agent.engine).capabilities.can_enforce_tools(agent.tools)

    async def discover(self, name: str, *, refresh: bool = False) -> EngineInfo:
        """Discovery starts the CLI, so its result is cached for `DISCOVERY_TTL` seconds."""
        engine, now = self.get_engine(name), time.monotonic()
        discoveries = self._discoveries
        if refresh or name not in discoveries or discoveries[name][0] < now:
            discoveries[name] = (now + DISCOVERY_TTL, asyncio.create_task(engine.discover()))
        return await asyncio.shield(discoveries[name][1])

    async def close(self) -> None:
        """Stop every process. A turn that is still running ends as cancelled."""
        await asyncio.gather(self.pool.close(), *(engine.close() for engine in self._api_engines))


def create_engine_registry(
    environ: Mapping[str, str], registry: Path | None = None
) -> EngineRegistry:
    """Load the same engines as a server would, for a command that runs without one."""
    registry = (registry or StateDirectory.locate().get_default_registry()).absolute()
    engines = EngineRegistry(environ)
    engines.load_custom_engines(read_registry(registry).engines, registry.parent)
    return engines
