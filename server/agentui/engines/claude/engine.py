"""The claude engine, and the discovery of its login status and models."""

import asyncio
from collections.abc import Mapping

from agentui.engines.claude import options
from agentui.engines.claude.adapter import ClaudeAdapter, build_control_request
from agentui.engines.process.engine import CliEngine
from agentui.engines.process.executable import Executable
from agentui.engines.process.pool import ProcessPool
from agentui.protocol.engine_info import Capabilities, ModelInfo
from agentui.system import jsonlines


class ClaudeEngine(CliEngine):
    def __init__(self, environ: Mapping[str, str], pool: ProcessPool) -> None:
        program = Executable(
            command="claude",
            environ=environ,
            install_command="npm install -g @anthropic-ai/claude-code",
            update_command="claude update",
            login_command="claude auth login",
            minimum_version="2.1.248",  # older versions ignore `client_composed`, and read `@path`
        )
        capabilities = Capabilities(tools=True, steer=True, compact=True, images=True, effort=True)
        super().__init__("claude", capabilities, program, ClaudeAdapter, pool)

    async def probe_account(self) -> tuple[bool | None, list[ModelInfo]]:
        initialize_request = jsonlines.encode_line(build_control_request("initialize"))
        (exit_code, _), (_, output) = await asyncio.gather(
            self.program.run("auth", "status"),
            # In safe mode none of the user's hooks or MCP servers start.
            self.program.run(*options.STREAMING_FLAGS, "--safe-mode", stdin=initialize_request),
        )
        messages: list[jsonlines.Json] = []
        jsonlines.Decoder(messages.append).feed(output.encode())
        return exit_code == 0, [
            ModelInfo(
                id=model["value"],
                label=model.get("displayName", model["value"]),
                efforts=model.get("supportedEffortLevels", []),
            )
            for message in messages
            if message.get("type") == "control_response"
            for model in message["response"].get("response", {}).get("models", [])
        ]
