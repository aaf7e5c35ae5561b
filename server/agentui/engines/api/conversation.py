"""One conversation's history, provider client and MCP servers, and the setup of each turn."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path

from agentui.engines.active_turn import ActiveTurn
from agentui.engines.api import system_prompt
from agentui.engines.api.clients import ProviderClient
from agentui.engines.api.history import History
from agentui.engines.api.loop import AgentLoop
from agentui.engines.api.mcp_servers import McpServers
from agentui.engines.api.middleware import Middleware
from agentui.engines.api.model_request import ModelRequester
from agentui.engines.api.settings import Endpoint, ProviderSettings
from agentui.engines.api.tool_executor import ToolExecutor
from agentui.engines.permissions import list_tool_names
from agentui.project.instructions.skills import find_skills
from agentui.protocol.events import Notice
from agentui.protocol.turns import Accepted, LaunchConfig, Steer
from agentui.system.state_directory import SESSIONS_DIRECTORY
from agentui.tools import registry
from agentui.tools.context import ToolContext
from agentui.tools.network import select_proxy
from agentui.tools.redaction import redact_secrets
from agentui.tools.tool import Tool


class ApiConversation:
    """The state that is cached between turns."""

    def __init__(self, tools: Sequence[Tool], middleware: Sequence[Middleware]) -> None:
        self._custom_tools, self._middleware = tools, middleware
        self._servers = McpServers()
        self._client: ProviderClient | None = None
        self._history: History | None = None
        self._file_hashes: dict[Path, int] = {}
        self._reported_problems: list[str] = []

    async def run_turn(
        self, turn: ActiveTurn, steers: list[Steer], settings: ProviderSettings, endpoint: Endpoint
    ) -> None:
        launch = turn.request.launch
        if not self._history or self._history.session != launch.session:
            directory = settings.home / SESSIONS_DIRECTORY
            self._history = await asyncio.to_thread(History, directory, launch.session)
            self._file_hashes, self._reported_problems = {}, []
        client = await self._connect(endpoint, settings)
        requester = ModelRequester(turn, client, settings, self._middleware)
        if not endpoint.model:
            raise await requester.explain_model_error(
                f"ollama at {endpoint.display_url} has no default.", None
            )
        context = ToolContext(
            root=launch.root,
            cwd=launch.cwd,
            settings=settings.values,
            environ=settings.command_environment,
            skills=await asyncio.to_thread(find_skills, launch.root, launch.cwd, launch.imports),
            file_hashes=self._file_hashes,
        )
        mcp_tools, problems = await self._servers.list_tools(launch, settings.home, context)
        enabled_tools = [
            tool
            for tool in (*registry.list_built_in_tools(context), *mcp_tools)
            if _is_tool_enabled(launch, tool.name)
        ]
        tools = {tool.name: tool for tool in (*enabled_tools, *self._custom_tools)}
        if settings.withheld:
            problems.append(settings.unapproved_warning)
        if missing_tools := _format_missing_tools(launch, tools):
            problems.append(
                f"`tools` names {missing_tools}, which {endpoint.provider.name} lacks here."
            )
        for problem in problems:
            if problem not in self._reported_problems:
                turn.emit(Notice(text=redact_secrets(problem, settings.secrets)))
        self._reported_problems = problems
        instructions = system_prompt.build_system_prompt(
            launch, settings.home, context.skills if "Skill" in tools else {}
        )
        loop = AgentLoop(
            turn,
            self._history,
            client,
            requester,
            redact_secrets(instructions, settings.secrets),
            tools,
        )
        if turn.request.compact:
            turn.emit(Accepted(self._history.session, endpoint.model))
            await loop.compact(by_request=True)
        else:
            await loop.run(
                steers,
                lambda: ToolExecutor(turn, context, tools, settings.secrets, self._middleware),
            )

    async def close(self) -> None:
        await self._servers.close()
        if self._client:
            await self._client.close()

    async def _connect(self, endpoint: Endpoint, settings: ProviderSettings) -> ProviderClient:
        previous_client, route = (
            self._client,
            (endpoint, select_proxy(settings.values, endpoint.url)),
        )
        if previous_client and (previous_client.endpoint, previous_client.proxy) == route:
            return previous_client
        client = self._client = await asyncio.to_thread(ProviderClient, endpoint, settings.values)
        if previous_client:
            await previous_client.close()
        return client


def _format_missing_tools(launch: LaunchConfig, tools: Iterable[str]) -> str:
    """List the configured tools that `tools` lacks: misspelled, CLI-only or missing settings."""
    known = {"skill", *map(str.casefold, tools)}
    names = (name for name in list_tool_names(launch) or () if not name.startswith("mcp__"))
    return ", ".join(name for name in names if name.casefold() not in known)


def _is_tool_enabled(launch: LaunchConfig, name: str) -> bool:
    """Return whether `launch.tools` includes `name`. `mcp__server` matches all of its tools."""
    return launch.tools is None or any(
        name.casefold() == entry.casefold() or name.startswith(entry.removesuffix("__*") + "__")
        for entry in list_tool_names(launch) or ()
    )
