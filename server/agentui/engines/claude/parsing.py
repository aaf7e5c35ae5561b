"""Parses claude's reports on a turn: usage, limits, retries and failures."""

from agentui.engines.errors import EngineError
from agentui.engines.process.executable import Executable
from agentui.protocol.events import Retry, Usage, Window
from agentui.protocol.turns import LaunchConfig, TurnOutcome
from agentui.system.jsonlines import Json

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10080}
_TOKEN_FIELDS = {
    "input": ("inputTokens", "input_tokens"),
    "output": ("outputTokens", "output_tokens"),
    "cache_read": ("cacheReadInputTokens", "cache_read_input_tokens"),
    "cache_write": ("cacheCreationInputTokens", "cache_creation_input_tokens"),
}


def parse_usage(result: Json) -> Usage:
    """Return this turn's usage. `total_cost_usd` and `modelUsage` are session totals."""
    usage_by_model = result.get("model_usage_since_last_result")
    if usage_by_model is None:  # undocumented field; the fallback omits cost and sub-agents
        counts = result.get("usage", {})
        return Usage(**{name: counts.get(key, 0) for name, (_, key) in _TOKEN_FIELDS.items()})
    usages = (
        Usage(
            cost=model_usage.get("costUSD"),
            **{name: model_usage.get(key, 0) for name, (key, _) in _TOKEN_FIELDS.items()},
        )
        for model_usage in usage_by_model.values()
    )
    return sum(usages, Usage())


def parse_request_tokens(counts: Json) -> dict[str, int]:
    """Return one request's non-zero token counts. Their sum is the context size."""
    return {key: counts[key] for _, key in _TOKEN_FIELDS.values() if counts.get(key)}


def parse_usage_windows(rate_limit_info: Json) -> list[Window]:
    return [
        Window(
            minutes=_WINDOW_MINUTES[name],
            used=round(window["utilization"] * 100, 2),
            resets=window.get("resetsAt"),
        )
        for name, window in rate_limit_info.get("unifiedWindows", {}).items()
        if name in _WINDOW_MINUTES and window.get("utilization") is not None
    ]


def parse_retry(message: Json) -> Retry:
    status = message.get("error_status")
    kind = str(message.get("error", "unknown")).replace("_", " ")
    return Retry(
        cause=f"{kind} (HTTP {status})" if status else "the connection failed",
        attempt=message.get("attempt"),
        attempts=message.get("max_retries"),
        delay=message.get("retry_delay_ms", 0) / 1000,
    )


def parse_start_failure(launch: LaunchConfig, result: Json) -> EngineError:
    reason = result.get("startup_failure_reason")
    if launch.session and (reason is None or "resume" in reason):
        return EngineError(
            "lost_session", f"claude cannot resume the conversation: {_extract_error_text(result)}."
        )
    return EngineError("failed", f"claude did not start: {_extract_error_text(result)}.")


def parse_failure(
    program: Executable, result: Json, error: str | None, rate_limit_info: Json
) -> TurnOutcome:
    """Classify a failed `result`. `error` is the error code of the preceding message."""
    error_text = _extract_error_text(result)
    match error:
        case "authentication_failed":
            # The default message only names a command of claude's interactive UI.
            details = error_text.removeprefix("Not logged in · Please run /login")
            return program.create_login_error(details).outcome
        case "rate_limit" if rate_limit_info.get("status") == "rejected":
            return program.create_usage_limit_error(
                error_text, rate_limit_info.get("resetsAt")
            ).outcome
        case "rate_limit" | "server_error" | "overloaded":
            return program.create_outage_error(error_text).outcome
        case "model_not_found":
            hint = " Change the agent's `claude_model`."
        case _ if result.get("terminal_reason") == "prompt_too_long":
            hint = " Send less, or start a new conversation."
        case _:
            hint = ""
    return TurnOutcome("error", "failed", f"claude failed: {error_text}.{hint}")


def describe_hook_stop(result: Json, reason: str | None) -> str | None:
    """Return an error message if a hook ended the turn, which claude reports as a success."""
    if result.get("prompt_ending", {}).get("kind") in ("blocked_by_hook", "stopped_by_hook"):
        hook = "a UserPromptSubmit hook"
    elif result.get("terminal_reason") == "hook_stopped":
        hook = "a hook on a tool call"
    else:
        return None
    details = f": {reason.strip().rstrip('.')}" if reason else ""
    return f"claude was stopped by {hook}{details}."


def _extract_error_text(result: Json) -> str:
    error_text = result.get("result") or " ".join(result.get("errors", [])) or result.get("subtype")
    return str(error_text).rstrip(". \n")
