"""An engine backed by a vendor's CLI: an executable and the adapter for its protocol."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from agentui.engines.base import Emit, Inbox
from agentui.engines.errors import EngineError
from agentui.engines.process.executable import Executable
from agentui.engines.process.pool import AdapterFactory, ProcessPool
from agentui.protocol.engine_info import Capabilities, EngineInfo, ModelInfo
from agentui.protocol.states import Billing
from agentui.protocol.turns import LaunchConfig, TurnOutcome, TurnRequest


@dataclass
class CliEngine:
    name: str
    capabilities: Capabilities
    program: Executable
    adapter: AdapterFactory
    pool: ProcessPool

    def warm(self, launch: LaunchConfig) -> None:
        self.pool.warm(self.adapter, self.program, launch)

    async def run_turn(self, request: TurnRequest, inbox: Inbox, emit: Emit) -> TurnOutcome:
        return await self.pool.run_turn(self.adapter, self.program, request, inbox, emit)

    async def discover(self) -> EngineInfo:
        info = EngineInfo(name=self.name, abilities=self.capabilities, installed=False)
        try:
            info = replace(info, installed=True, path=self.program.find_path())
            info = replace(info, version=await self.program.read_version())
            self.program.check_version(info.version)
            logged_in, models = await self.probe_account()
            info = replace(info, logged_in=logged_in, models=models)
            if logged_in is False and self.program.has_key:
                reason = f"`{self.name}` has {self.program.key} and no login"
                raise EngineError("logged_out", f"{reason}, so its agents need `billing: api`.")
            if logged_in is False:
                raise self.program.create_login_error()
        except EngineError as error:
            logged_in = False if error.outcome.failure == "logged_out" else info.logged_in
            return replace(info, logged_in=logged_in, problem=str(error), fix=error.fix)
        return info

    async def probe_account(self) -> tuple[bool | None, list[ModelInfo]]:
        """Return whether the CLI is logged in (None if unknown), and its models."""
        try:
            # Only a single-vendor CLI is known to return an error when it is logged out.
            return (True if self.program.key else None), await self._probe_models("subscription")
        except EngineError as error:
            if error.outcome.failure != "logged_out" or not self.program.has_key:
                raise
        return False, await self._probe_models("api")

    async def _probe_models(self, billing: Billing) -> list[ModelInfo]:
        # In an empty directory, the CLI loads no project settings.
        with tempfile.TemporaryDirectory(prefix="agentui-") as temporary_path:
            directory = Path(temporary_path).resolve()
            launch = LaunchConfig(
                conversation="", agent="", root=directory, cwd=directory, billing=billing
            )
            return await self.adapter(self.program, launch).probe_models()
