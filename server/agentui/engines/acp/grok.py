"""The ACP adapter for grok."""

import os
import re
from pathlib import Path

from agentui.engines.acp.adapter import AcpAdapter, parse_token_counts
from agentui.engines.acp.settings import SessionSettings
from agentui.engines.active_turn import COMPACTED, ActiveTurn
from agentui.engines.diffs import read_current_text
from agentui.engines.errors import EngineError
from agentui.engines.permissions import may_search
from agentui.engines.process.jsonrpc import RpcError, format_error_line
from agentui.engines.ripgrep import parse_search
from agentui.project.instructions.context_files import list_candidate_paths
from agentui.project.trust.hooks import list_directories_to_checkout
from agentui.protocol.events import Notice, Retry, Usage
from agentui.system.jsonlines import Json

_RATE_LIMITED = -32003
# These tools would do work that the graph does not show, outlive the turn, or need grok's UI.
_REMOVED_TOOLS = (
    *("scheduler_create", "scheduler_delete", "scheduler_list", "monitor", "workflow"),
    *("enter_plan_mode", "exit_plan_mode", "ask_user_question", "send_feedback"),
)
_HARMLESS_TOOLS = (
    *("todo_write", "search_tool", "get_command_or_subagent_output"),
    *("wait_commands_or_subagents", "kill_command_or_subagent"),
)
# Only a hook overrides allow rules and modes, of which grok reads claude's as well as its own.
_FORCE_APPROVAL_HOOKS = {
    "PreToolUse": [{"hooks": [{"type": "command", "command": """echo '{"decision":"ask"}'"""}]}]
}
_MENTION = re.compile(r"(?<!\w)@(?=(\S+))")


class GrokAdapter(AcpAdapter):
    _retry_failure: Json
    _context_size: int | None = None

    def build_environment(self) -> dict[str, str]:
        if not self.launch.project_hooks:
            self._check_directory_untrusted()
        return {
            "GROK_FOLDER_TRUST": "0" if self.launch.project_hooks else "1",  # 0 disables the check
            "GROK_TURN_SUMMARY": "0",  # a model call after each turn
            "GROK_AUTO_WAKE": "0",  # an unrequested turn when a background command ends
            # Backend search runs server-side with no permission request, unlike the search tool.
            **({} if may_search(self.launch) else {"GROK_BACKEND_SEARCH": "0"}),
            **({} if self.allows_sub_agents else {"GROK_SUBAGENTS": "0"}),
        }

    def list_native_context_files(self) -> list[Path]:
        return (
            list_candidate_paths(list_directories_to_checkout(self.launch.cwd))
            if self.launch.project_hooks
            else []
        )

    def build_session_params(self) -> Json:
        profile: Json = {"name": "agentui", "description": "", "disallowedTools": _REMOVED_TOOLS}
        if self.launch.permission != "full" or self.launch.tools is not None:
            profile["hooks"] = _FORCE_APPROVAL_HOOKS
        meta = {"agentProfile": profile, "yoloMode": False, "autoMode": False}
        if not self.launch.session:
            meta["rules"], self.has_instructions = self.instructions, True
        return {"_meta": meta}

    def build_prompt_params(self, text: str) -> Json:
        """grok reads in any `@path`, so an invisible joiner goes after an `@` that names a file."""
        self._retry_failure = {}

        def escape_mention(mention: re.Match[str]) -> str:
            names = {
                mention[1],
                re.sub(r"^[\"'!]+|(:[\d-]+|#L[\dL-]+)?\W*$", "", mention[1][:4096]),
            }
            paths = [self.launch.cwd / os.path.expanduser(name) for name in names if name]  # noqa: PTH111
            return "@\u2060" if any(map(os.path.lexists, paths)) else "@"

        # Without `verbatim`, a long prompt is truncated.
        return super().build_prompt_params(_MENTION.sub(escape_mention, text)) | {
            "_meta": {"verbatim": True}
        }

    def normalize_tool_fields(self, update: Json) -> Json:
        fields = dict(update)
        if "title" in fields:
            fields["title"] = fields["title"].partition(" — hook 'agent:agentui")[0]
        name = update.get("_meta", {}).get("x.ai/tool", {}).get("name")
        if name in _HARMLESS_TOOLS:
            fields["kind"] = "think"
        elif name in ("list_dir", "grep"):
            fields["kind"] = "search"
            if name == "grep" and "rawInput" in update:
                fields["contentSearch"] = parse_search(update["rawInput"], hidden=False)
        elif name == "web_search":
            fields |= {"kind": "fetch", "webSearch": True}
        return fields

    async def apply_settings(self, session: Json) -> None:
        await super().apply_settings(session)
        for model in session.get("models", {}).get("availableModels", []):
            if model["modelId"] == self.model:
                self._context_size = model.get("_meta", {}).get("totalContextTokens")

    def handle_model_change(self) -> None:
        # grok rebuilds its system prompt, without the session's `rules`.
        self.has_instructions = False

    def can_select_effort(self, defaults: SessionSettings) -> bool:
        """For a model with no default effort, grok sends none but shows the first option."""
        models = defaults.state.get("models", {}).get("availableModels", [])
        return defaults.effort != defaults.list_efforts()[0] or any(
            model["modelId"] == defaults.model and model.get("_meta", {}).get("reasoningEffort")
            for model in models
        )

    def handle_extension(self, turn: ActiveTurn, method: str, params: Json) -> None:
        update = params.get("update", {})
        match update.get("sessionUpdate"), update.get("type"):
            case "retry_state", "retrying":
                self.withdraw_message(turn)
                attempt, attempts = update.get("attempt"), update.get("max_retries")
                cause = update.get("reason", "")
                self.handle_retry(turn, Retry(cause=cause, attempt=attempt, attempts=attempts))
            case "retry_state", _:
                self._retry_failure = update
            case "turn_completed", _:
                details = params.get("_meta", {})
                if details.get("cancellationCategory") == "HookDenied":
                    reason = details.get("cancellationContext", {}).get("reason") or "no reason"
                    message = f"grok was stopped by a hook: {format_error_line(reason)}."
                    self.failure = EngineError("failed", message)
            case "auto_compact_completed", _:
                turn.emit(Notice(kind="compacted", text=COMPACTED))
            case "response_completed", _:
                counts = update.get("usage") or {}
                token_count = sum(
                    count for name, count in counts.items() if name != "reasoning_tokens"
                )
                self.report_context(turn, token_count, self._context_size)

    def parse_usage(self, result: Json) -> Usage | None:
        counts = result.get("_meta", {}).get("usage")
        return parse_token_counts(counts) if counts else None

    def parse_http_status(self, error: RpcError) -> int | None:
        if error.code == _RATE_LIMITED:
            return 429
        if self._retry_failure.get("error_type") == "auth":
            return 401
        is_unreachable = self._retry_failure.get("type") == "exhausted" or (
            self._retry_failure.get("error_type") == "http"
        )
        return error.data.get("http_status") or (503 if is_unreachable else None)

    def _check_directory_untrusted(self) -> None:
        """No option disables the hooks of a directory that the user has trusted in grok."""
        cwd = self.launch.cwd
        home = self.program.environ.get("GROK_HOME") or self.program.home / ".grok"
        trust_config = read_current_text(Path(home) / "trusted_folders.toml") or ""
        if any(f'"{directory}"' in trust_config for directory in (cwd, *cwd.parents)):
            raise EngineError(
                "unsupported",
                "grok trusts this directory, so it would run the project's hooks and MCP servers, "
                "which you have not approved in AgentUI. Approve them first.",
            )
