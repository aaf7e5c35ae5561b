"""The ACP adapter for gemini."""

import json
import re
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from agentui.engines.acp.adapter import AcpAdapter
from agentui.engines.acp.gemini_policy import build_admin_policy
from agentui.engines.active_turn import ActiveTurn
from agentui.engines.diffs import read_current_text
from agentui.engines.errors import EngineError
from agentui.engines.permissions import imports_credentials, may_search
from agentui.engines.process.executable import API_KEYS
from agentui.engines.ripgrep import ContentSearch
from agentui.project.instructions.context_files import NAMES, list_candidate_paths
from agentui.project.trust.hooks import list_directories_to_checkout
from agentui.protocol.engine_info import ModelInfo
from agentui.protocol.events import Notice, Retry
from agentui.system.jsonlines import Json
from agentui.system.resources import TEMPLATES

_RETRY_PATTERN = re.compile(r"\[Retry (\d+)/(\d+)\]\s*(.*)", re.DOTALL)
_SHELL_DIRECTORY = re.compile(r"\[in (.*?)\](?: |\Z)", re.DOTALL)
_SEARCH_SCOPE = re.compile(
    r"(?: in (?P<glob>\S+))?(?: within (?P<directory>[\w./@+-]+)| across all workspace \w+)?"
)
# Without ripgrep it runs `git grep`, where any other glob may name a whole directory.
_EXTENSION_GLOB = re.compile(r"([\w*/.-]*/)?\*\.(\w+|\{[\w,]+\})")


class GeminiAdapter(AcpAdapter):
    context_file_names = ("GEMINI.md", *NAMES)

    def build_arguments(self) -> list[str]:
        policies = ["gemini-ask.toml", *([] if self.allows_sub_agents else ["gemini-alone.toml"])]
        policies += [] if may_search(self.launch) else ["gemini-offline.toml"]
        argv = [*super().build_arguments(), "--approval-mode=default"]
        argv += [f"--admin-policy={TEMPLATES / 'engines' / name}" for name in policies]
        if self._user_policy_file:
            argv.append(f"--admin-policy={self._user_policy_file.name}")
        if self.launch.cwd != self.launch.root:
            argv.append(f"--include-directories={self.launch.root}")
        return argv

    @cached_property
    def _user_policy_file(self) -> IO[str] | None:
        """A temporary file, which is deleted when the process has ended."""
        home = Path(self.program.environ.get("GEMINI_CLI_HOME") or self.program.home)
        if not (policy := build_admin_policy(home / ".gemini/policies")):
            return None
        file = NamedTemporaryFile("w", encoding="utf-8", suffix=".toml")  # noqa: SIM115
        file.write(policy)
        file.flush()
        return file

    async def run_process(self) -> None:
        with self._user_policy_file or nullcontext():
            await super().run_process()

    async def probe_models(self) -> list[ModelInfo]:
        with self._user_policy_file or nullcontext():
            return await super().probe_models()

    def build_environment(self) -> dict[str, str]:
        return {
            # gemini always loads API keys from `.env`, unless the variables are already set.
            **dict.fromkeys(() if self.launch.billing == "api" else API_KEYS, ""),
            "GEMINI_CLI_TRUST_WORKSPACE": "true" if self._is_trusted else "false",
            "GEMINI_CLI_NO_RELAUNCH": "true",  # saves a second Node process
            "NO_BROWSER": "true",  # otherwise an expired login opens a browser
        }

    @cached_property
    def _is_trusted(self) -> bool:
        """In a trusted directory gemini loads `.env` and expands each `@path`, without asking."""
        launch, home = self.launch, self.program.home
        directories = {launch.cwd, *launch.cwd.parents} - {home, *home.parents}
        if not launch.project_hooks or any((path / ".env").is_file() for path in directories):
            return False
        return launch.permission == "full" or not imports_credentials(
            launch.root, self._list_context_directories(), self._read_context_names()
        )

    def list_native_context_files(self) -> list[Path]:
        if not self._is_trusted:
            return []
        return list_candidate_paths(self._list_context_directories(), self._read_context_names())

    def _list_context_directories(self) -> list[Path]:
        return [
            *list_directories_to_checkout(self.launch.cwd),
            *list_directories_to_checkout(self.launch.root),
        ]

    def _read_context_names(self) -> list[str]:
        names: str | list[str] = []
        for directory in (self.program.home, self.launch.cwd):
            with suppress(ValueError, LookupError, TypeError):
                settings = json.loads(read_current_text(directory / ".gemini/settings.json") or "")
                names = settings["context"]["fileName"]
        return ["GEMINI.md", *([names] if isinstance(names, str) else names)]

    async def send_prompt(self, turn: ActiveTurn) -> None:
        try:
            await super().send_prompt(turn)
        except EngineError:
            # If its first reply fails, gemini discards the prompt, so a resume would lack context.
            if self.accepted is turn and not turn.used_tools:
                turn.emit(Notice(kind="recap", text="gemini starts afresh next, with a recap."))
                self.report_accepted(turn, None, self.model)
            raise

    def interrupt(self, turn: ActiveTurn) -> None:
        """End the process: `session/cancel` would erase the turn and its prompt from history."""
        self.end()

    def normalize_tool_fields(self, update: Json) -> Json:
        """gemini sends no `rawInput`, so the input is parsed from the title and the content."""
        call_id, title = update["toolCallId"], update.get("title")
        if title and update.get("kind") == "execute" and call_id.startswith("run_shell_command"):
            tool_input = {"command": title}
            if update.get("status") == "pending":  # later content is the command's output
                texts = (part.get("content", {}).get("text", "") for part in update["content"])
                if directory := _SHELL_DIRECTORY.match("".join(texts)):
                    tool_input["workdir"] = directory[1]
            return update | {"rawInput": tool_input}
        if title and call_id.startswith("grep_search"):
            return update | {"contentSearch": self._parse_search_title(title)}
        return update

    def _parse_search_title(self, title: str) -> ContentSearch:
        """The title omits `no_ignore`, and may abbreviate the directory: assume the widest."""
        whole_project = ContentSearch(paths=[str(self.launch.root), str(self.launch.cwd)])
        parts = re.split(r"'(?= in | within | across |\Z)", title[1:])
        if len(parts) != 2:
            return whole_project
        search = replace(whole_project, pattern=parts[0])
        if scope := _SEARCH_SCOPE.fullmatch(parts[1]):
            glob, directory = scope["glob"] or "", scope["directory"] or "./"
            if _EXTENSION_GLOB.fullmatch(glob):
                search = replace(search, globs=[glob])
            if directory != "./" and "..." not in directory:
                search = replace(search, paths=[directory])
        return search

    def handle_update(self, turn: ActiveTurn, update: Json) -> None:
        """gemini reports its retries as `agent_thought_chunk` updates."""
        if update.get("sessionUpdate") == "agent_thought_chunk":
            if match := _RETRY_PATTERN.match(update["content"].get("text", "").lstrip("_*")):
                retry = Retry(
                    cause=match[3].strip("_*\n "), attempt=int(match[1]), attempts=int(match[2])
                )
                self.handle_retry(turn, retry)
                return
            if update.get("_meta", {}).get("retry"):
                self.withdraw_message(turn)
                self.handle_retry(turn, Retry(cause="the stream broke"))
                return
        super().handle_update(turn, update)
