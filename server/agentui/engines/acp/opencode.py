"""The ACP adapter for opencode. It relies on the plugin `templates/engines/opencode.js`."""

import json
import os
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agentui.engines import permissions
from agentui.engines.acp.adapter import AcpAdapter
from agentui.engines.active_turn import COMPACTED, ActiveTurn
from agentui.engines.diffs import read_current_text
from agentui.engines.errors import EngineError
from agentui.engines.process.jsonrpc import RETRY_TIMEOUT, RpcError
from agentui.engines.ripgrep import parse_search
from agentui.project.instructions.context_files import list_candidate_paths
from agentui.project.trust.hooks import list_settings_directories
from agentui.protocol.events import Notice, Retry, Usage
from agentui.protocol.turns import KeepAlive
from agentui.system.jsonlines import Json
from agentui.system.resources import TEMPLATES

_COMMAND_PREFIX = "true; "  # the plugin prepends it to each command


class OpencodeAdapter(AcpAdapter):
    _error: Json
    _context_size: int | None = None
    _summary_ids: frozenset[str] = frozenset()  # messages that compaction wrote
    _finish_reason: str | None = None  # of the model's latest response

    def build_environment(self) -> dict[str, str]:
        if not self.launch.project_hooks:
            self._check_no_plugins()
        # Use a dedicated agent: its rules come last, and the last matching rule applies.
        rules = {
            "*": "ask",
            **dict.fromkeys(("todowrite", "skill"), "allow"),
            "external_directory": "allow",  # the tool itself asks, and its paths are judged then
            **dict.fromkeys(("question", "plan_enter", "plan_exit"), "deny"),
            "task": "allow" if self.allows_sub_agents else "deny",
            "websearch": permissions.judge_unlisted(self.launch, "WebSearch"),
        }
        user_config = json.loads(self.program.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        config = user_config | {
            "plugin": [
                *user_config.get("plugin", []),
                (TEMPLATES / "engines/opencode.js").as_uri(),
            ],
            "default_agent": "agentui",
            "agent": user_config.get("agent", {})
            | {"agentui": {"mode": "primary", "permission": rules}},
            "experimental": user_config.get("experimental", {}) | {"continue_loop_on_deny": True},
        }
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            # It also serves HTTP on loopback, where anyone could otherwise make it run commands.
            "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(),
            **({} if self.launch.project_hooks else {"OPENCODE_DISABLE_PROJECT_CONFIG": "1"}),
        }

    def list_native_context_files(self) -> list[Path]:
        """opencode falls back to CLAUDE.md only if no directory has an AGENTS.md."""
        directories = (
            list_settings_directories(self.launch.cwd) if self.launch.project_hooks else []
        )
        agents_files = list_candidate_paths(directories, ["AGENTS.md"])
        return (
            agents_files
            if any(map(Path.is_file, agents_files))
            else list_candidate_paths(directories, ["CLAUDE.md"])
        )

    def build_prompt_params(self, text: str) -> Json:
        self._error, self._finish_reason = {}, None
        return super().build_prompt_params(text)

    def normalize_tool_fields(self, update: Json) -> Json:
        tool_input = update.get("rawInput") or {}
        if isinstance(command := tool_input.get("command"), str):
            return update | {
                "rawInput": tool_input | {"command": command.removeprefix(_COMMAND_PREFIX)}
            }
        return update

    def handle_extension(self, turn: ActiveTurn, method: str, params: Json) -> None:
        if method == "_agentui/input" and params["sessionID"] == self.id:
            self.handle_update(turn, self._build_input_update(params))
        elif method == "_agentui/step":
            counts = params["tokens"]
            usage = Usage(
                input=counts["input"],
                output=counts["output"] + counts["reasoning"],
                cache_read=counts["cache"]["read"],
                cache_write=counts["cache"]["write"],
                cost=params.get("cost") or None,
            )
            turn.emit(usage)
            if params["sessionID"] == self.id:  # ACP reports this only for a model of known size
                token_count = usage.input + usage.output + usage.cache_read + usage.cache_write
                self.report_context(turn, token_count, self._context_size)
                self._finish_reason = params.get("reason")
        elif method == "_agentui/summary":
            self._summary_ids |= {params["id"]}
        elif method == "_agentui/compacted" and params["sessionID"] == self.id:
            self.has_instructions = False
            turn.emit(Notice(kind="compacted", text=COMPACTED))
        elif method == "_agentui/retry":
            self._handle_retry_event(turn, params)
        elif method == "_agentui/error":
            self._error = params.get("error") or {}

    def _build_input_update(self, call: Json) -> Json:
        """A permission request omits the path of a read and the `workdir` of a command."""
        update = {
            "sessionUpdate": "tool_call_update",
            "toolCallId": call["callID"],
            "rawInput": call["args"],
        }
        if call["tool"] == "grep":
            search = parse_search(call["args"], hidden=True)
            # Given a file, it searches the whole directory that contains it.
            paths = [self.launch.cwd / path for path in search.paths]
            directories = [str(path if os.path.isdir(path) else path.parent) for path in paths]  # noqa: PTH112
            update["contentSearch"] = replace(search, paths=directories)
        return update

    def _handle_retry_event(self, turn: ActiveTurn, retry: Json) -> None:
        """At a usage limit opencode does not fail: it waits for the reset, even for days."""
        self.withdraw_message(turn)
        cause, reset_time = retry["message"], retry["next"] / 1000
        delay = max(reset_time - time.time(), 0)
        if delay > RETRY_TIMEOUT:
            raise self.program.create_usage_limit_error(cause, reset_time)
        if retry.get("action"):  # an upgrade offer, at a limit of opencode's own plans
            raise self.program.create_usage_limit_error(cause, None)
        # Its five attempts take just over a minute, and only the last reports the cause.
        self.handle_retry(
            turn, Retry(cause=cause, attempt=retry["attempt"], delay=delay), 2 * RETRY_TIMEOUT
        )

    def handle_update(self, turn: ActiveTurn, update: Json) -> None:
        if update.get("sessionUpdate") == "usage_update":
            self._context_size = update.get("size")
        if update.get("messageId") in self._summary_ids:  # not a reply, so its tags are ignored
            turn.emit(KeepAlive())
        else:
            super().handle_update(turn, update)

    def get_stop_reason(self, result: Json) -> str:
        """opencode reports `end_turn` for a response that was truncated."""
        reason = super().get_stop_reason(result)
        return "max_tokens" if (reason, self._finish_reason) == ("end_turn", "length") else reason

    def parse_usage(self, result: Json) -> None:
        """The result counts only the last request, so each step is counted instead."""

    def parse_http_status(self, error: RpcError) -> int | None:
        if self._error.get("name") == "ProviderAuthError":
            return 401
        data = self._error.get("data", {})
        return data.get("statusCode") or (503 if data.get("isRetryable") else None)

    def get_reset_time(self) -> float | None:
        with suppress(LookupError, TypeError, ValueError):
            return float(json.loads(self._error["data"]["responseBody"])["error"]["resets_at"])
        return None

    def _check_no_plugins(self) -> None:
        """opencode runs a project's plugins even when the project's config is disabled."""
        root, cwd = self.launch.root, self.launch.cwd
        for directory in {
            *list_settings_directories(cwd),
            *(parent for parent in cwd.parents if parent.is_relative_to(root)),
        }:
            config_directory = directory / ".opencode"
            plugin_files = [*config_directory.glob("plugin/*"), *config_directory.glob("plugins/*")]
            for file in (
                *directory.glob("opencode.json*"),
                *config_directory.glob("opencode.json*"),
            ):
                text = read_current_text(file)
                if text is None or "plugin" in text or "\\u" in text:  # a key may be escaped
                    plugin_files.append(file)
            if plugin_files:
                raise EngineError(
                    "unsupported",
                    f"opencode would run plugins from {plugin_files[0]}, and the project's "
                    "hooks are not approved here. Approve them, or give the agent another engine.",
                )
