"""The codex engine."""

from collections.abc import Mapping

from agentui.engines.codex.adapter import CodexAdapter
from agentui.engines.process.engine import CliEngine
from agentui.engines.process.executable import Executable
from agentui.engines.process.pool import ProcessPool
from agentui.protocol.engine_info import Capabilities


def create_codex_engine(environ: Mapping[str, str], pool: ProcessPool) -> CliEngine:
    program = Executable(
        command="codex",
        environ=environ,
        install_command="npm install -g @openai/codex",
        update_command="npm install -g @openai/codex@latest",
        login_command="codex login",
        key="CODEX_API_KEY",
        minimum_version="0.177",  # the version on which its approval requests were measured
    )
    capabilities = Capabilities(withholds=True, steer=True, compact=True, images=True, effort=True)
    return CliEngine("codex", capabilities, program, CodexAdapter, pool)
