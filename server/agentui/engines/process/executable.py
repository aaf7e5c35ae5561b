"""A vendor's CLI executable: its path, environment, version check and user-facing errors."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from agentui.engines.errors import EngineError
from agentui.protocol.states import Billing
from agentui.system.process import capture_output

# Any of these would silently override the subscription login, in this CLI or in one that it runs.
API_KEYS = frozenset(
    {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}
    | {"XAI_API_KEY", "GROK_CODE_XAI_API_KEY"}
)


def build_agent_environment(environ: Mapping[str, str], billing: Billing) -> dict[str, str]:
    """Return the environment for an agent's CLI and for its check command."""
    excluded_names = {"AGENTUI_TOKEN", *(() if billing == "api" else API_KEYS)}
    return {name: value for name, value in environ.items() if name not in excluded_names}


@dataclass(frozen=True, kw_only=True)
class Executable:
    command: str
    environ: Mapping[str, str]  # the server's environment
    install_command: str | None = None  # this and the next two are commands for the user to run
    update_command: str | None = None
    login_command: str | None = None
    key: str | None = None  # the environment variable that holds its API key
    minimum_version: str = "0"  # the oldest version that the adapter supports

    @property
    def has_key(self) -> bool:
        return bool(self.key and self.environ.get(self.key))

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    def find_path(self) -> str:
        executable_path = shutil.which(self.command, path=self.environ.get("PATH"))
        if not executable_path:
            raise EngineError(
                "missing", f"`{self.command}` is not in the server's PATH.", self.install_command
            )
        return str(Path(executable_path).absolute())

    def build_environment(self, billing: Billing) -> dict[str, str]:
        return build_agent_environment(self.environ, billing)

    async def run(self, *arguments: str, stdin: bytes = b"") -> tuple[int, str]:
        """Return the exit code and output of a short command that makes no model request."""
        try:
            return await capture_output(
                [self.find_path(), *arguments], self.build_environment("subscription"), stdin
            )
        except OSError as error:
            raise self.create_start_error(error) from error

    async def read_version(self) -> str | None:
        _, output = await self.run("--version")
        match = re.search(r"\d+(\.\d+)+", output)
        return match[0] if match else None

    def check_version(self, version: str | None) -> None:
        if version and _parse_version(version) < _parse_version(self.minimum_version):
            message = (
                f"`{self.command}` {version} is too old: AgentUI needs {self.minimum_version}."
            )
            raise EngineError("missing", message, self.update_command)

    def create_start_error(self, error: OSError) -> EngineError:
        return EngineError(
            "crashed", f"`{self.command}` could not be run: {error.strerror or error}."
        )

    def create_login_error(
        self, cli_message: str = "", billing: Billing = "subscription"
    ) -> EngineError:
        detail = f" It said: {cli_message.rstrip('.')}." if cli_message else ""
        if self.has_key and billing != "api":
            detail += f" It is given {self.key} only for an agent with `billing: api`."
        return EngineError(
            "logged_out", f"`{self.command}` is not logged in.{detail}", self.login_command
        )

    def create_usage_limit_error(self, cli_message: str, resets: float | None) -> EngineError:
        until = f" until {datetime.fromtimestamp(resets):%a %H:%M}" if resets else ""
        message = (
            f"The {self.command} plan is at its limit{until}. It said: {cli_message.rstrip('.')}."
        )
        return EngineError("usage_limit", message, resets=resets)

    def create_outage_error(self, cli_message: str) -> EngineError:
        message = f"{self.command} cannot get an answer from its model: {cli_message.rstrip('.')}."
        return EngineError("down", f"{message} Resume to try again.")


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
