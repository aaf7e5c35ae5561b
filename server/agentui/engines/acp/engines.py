"""Creates the engines for built-in and custom ACP agents."""

from collections.abc import Mapping, Sequence
from functools import partial

from agentui.engines.acp.adapter import AcpAdapter
from agentui.engines.acp.gemini import GeminiAdapter
from agentui.engines.acp.generic import GenericAdapter
from agentui.engines.acp.grok import GrokAdapter
from agentui.engines.acp.opencode import OpencodeAdapter
from agentui.engines.process.engine import CliEngine
from agentui.engines.process.executable import Executable
from agentui.engines.process.pool import ProcessPool
from agentui.protocol.engine_info import Capabilities

# The command line and the install command, from each vendor's documentation.
_UNTESTED_AGENTS = {
    "copilot": ("copilot --acp", "npm install -g @github/copilot"),
    "cursor-agent": ("cursor-agent acp", None),
    "qwen": ("qwen --acp", "npm install -g @qwen-code/qwen-code"),
    "kimi": ("kimi acp", None),
    "goose": ("goose acp", None),
    "kiro": ("kiro-cli acp", None),
}


def create_acp_engine(
    name: str, program: Executable, arguments: Sequence[str], pool: ProcessPool
) -> CliEngine:
    """ACP does not require an agent to request permission, so only `full` is supported."""
    capabilities = Capabilities(permissions=("full",), effort=True)
    return CliEngine(name, capabilities, program, partial(GenericAdapter, arguments), pool)


def create_known_acp_engines(environ: Mapping[str, str], pool: ProcessPool) -> list[CliEngine]:
    def create_tested_engine(
        command_line: str,
        adapter: type[AcpAdapter],
        capabilities: Capabilities,
        package: str,
        **executable_options: str,
    ) -> CliEngine:
        name, *arguments = command_line.split()
        install_command = f"npm install -g {package}"
        program = Executable(
            command=name,
            environ=environ,
            install_command=install_command,
            update_command=f"{install_command}@latest",
            **executable_options,
        )
        return CliEngine(name, capabilities, program, partial(adapter, arguments), pool)

    # Each `minimum_version` is the version on which its permissions were measured.
    engines = [
        create_tested_engine(
            "grok agent --no-leader stdio",
            GrokAdapter,
            Capabilities(withholds=True, effort=True),
            "@xai-official/grok",
            login_command="grok login",
            key="XAI_API_KEY",
            minimum_version="1.0.41",
        ),
        create_tested_engine(
            "gemini --acp",
            GeminiAdapter,
            Capabilities(withholds=True, images=True),
            "@google/gemini-cli",
            login_command="gemini",
            key="GEMINI_API_KEY",
            minimum_version="0.72",
        ),
        create_tested_engine(
            "opencode acp --hostname=127.0.0.1 --port=0",
            OpencodeAdapter,
            Capabilities(withholds=True, images=True, effort=True),
            "opencode-ai",
            login_command="opencode auth login",
            minimum_version="1.19",
        ),
    ]
    for name, (command_line, install_command) in _UNTESTED_AGENTS.items():
        command, *arguments = command_line.split()
        program = Executable(command=command, environ=environ, install_command=install_command)
        engines.append(create_acp_engine(name, program, arguments, pool))
    return engines
